/* Reads untrusted bytes. A read past the end gives 0 or "" and marks the cursor as failed for good, so that
 * a parser can check once, at the end of a record. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct byte_cursor {
    const unsigned char *next;
    size_t left;
    bool big_endian;
    bool failed;
};

static inline void cursor_fail(struct byte_cursor *cursor)
{
    cursor->failed = true;
    cursor->left = 0;
}

/* Moves past `size` bytes, and gives a cursor over them. */
static inline struct byte_cursor cursor_take(struct byte_cursor *cursor, uint64_t size)
{
    if (size > cursor->left)
        cursor_fail(cursor);
    struct byte_cursor part = *cursor;
    if (cursor->left) {
        part.left = size;
        cursor->next += size;
        cursor->left -= size;
    }
    return part;
}

static inline uint64_t cursor_integer(struct byte_cursor *cursor, size_t size)
{
    struct byte_cursor bytes = cursor_take(cursor, size);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.left; i++)
        value = value << 8 | bytes.next[bytes.big_endian ? i : bytes.left - 1 - i];
    return value;
}

/* A signed number comes back in two's complement. */
static inline uint64_t cursor_leb128(struct byte_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cursor_integer(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline uint64_t cursor_uleb128(struct byte_cursor *cursor)
{
    return cursor_leb128(cursor, false);
}

static inline const char *cursor_string(struct byte_cursor *cursor)
{
    const unsigned char *end = cursor->left ? memchr(cursor->next, '\0', cursor->left) : NULL;
    if (!end) {
        cursor_fail(cursor);
        return "";
    }
    return (const char *)cursor_take(cursor, (size_t)(end - cursor->next) + 1).next;
}
