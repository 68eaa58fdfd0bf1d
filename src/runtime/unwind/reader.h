/* Reads the encodings of .eh_frame. The bytes are the ones that the program's own exceptions rely on. */
#pragma once

#include "runtime/core/support.h"

#include <string.h>

struct reader {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

enum pointer_encoding {
    ENCODING_POINTER = 0x00,
    ENCODING_ULEB = 0x01,
    ENCODING_U16 = 0x02,
    ENCODING_U32 = 0x03,
    ENCODING_U64 = 0x04,
    ENCODING_SLEB = 0x09,
    ENCODING_S16 = 0x0a,
    ENCODING_S32 = 0x0b,
    ENCODING_S64 = 0x0c,
    ENCODING_FORMAT_BITS = 0x0f,
    ENCODING_FROM_HERE = 0x10,
    ENCODING_FROM_HEADER = 0x30,
    ENCODING_BASE_BITS = 0x70,
};

static inline bool reader_has_more(const struct reader *reader)
{
    return !reader->failed && reader->at < reader->end;
}

static inline const uint8_t *read_bytes(struct reader *reader, size_t size)
{
    reader->failed |= size > (size_t)(reader->end - reader->at);
    if (reader->failed)
        return NULL;
    reader->at += size;
    return reader->at - size;
}

static inline uint64_t read_unsigned(struct reader *reader, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = read_bytes(reader, size);
    for (size_t i = 0; bytes && i < size; i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}

static inline int64_t sign_extend(uint64_t value, size_t bits)
{
    return !bits || bits >= 64 ? (int64_t)value : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline int64_t read_signed(struct reader *reader, size_t size)
{
    return sign_extend(read_unsigned(reader, size), 8 * size);
}

static inline uint64_t read_uleb(struct reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint64_t byte = read_unsigned(reader, 1);
        value |= shift < 64 ? (byte & 0x7f) << shift : 0;
        if (!(byte & 0x80))
            return value;
    }
}

static inline int64_t read_sleb(struct reader *reader)
{
    const uint8_t *start = reader->at;
    uint64_t value = read_uleb(reader);
    return reader->failed ? 0 : sign_extend(value, 7 * (size_t)(reader->at - start));
}

static inline uintptr_t read_pointer(struct reader *reader, unsigned encoding)
{
    uintptr_t base = (encoding & ENCODING_BASE_BITS) == ENCODING_FROM_HERE ? (uintptr_t)reader->at : 0;
    switch (encoding & ENCODING_FORMAT_BITS) {
    case ENCODING_ULEB:
        return base + read_uleb(reader);
    case ENCODING_SLEB:
        return base + (uintptr_t)read_sleb(reader);
    case ENCODING_U16:
        return base + read_unsigned(reader, 2);
    case ENCODING_S16:
        return base + (uintptr_t)read_signed(reader, 2);
    case ENCODING_U32:
        return base + read_unsigned(reader, 4);
    case ENCODING_S32:
        return base + (uintptr_t)read_signed(reader, 4);
    case ENCODING_POINTER:
    case ENCODING_U64:
    case ENCODING_S64:
        return base + read_unsigned(reader, 8);
    default:
        reader->failed = true;
        return 0;
    }
}

/* A block that starts with its length. */
static inline struct reader read_block(struct reader *reader)
{
    size_t size = read_uleb(reader);
    const uint8_t *start = read_bytes(reader, size);
    return (struct reader){ start, start ? start + size : NULL, !start };
}
