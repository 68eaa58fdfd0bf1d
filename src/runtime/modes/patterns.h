/* Memory that the program must not touch, but that cannot be closed, is filled with one byte. A write there
 * shows later as a change. Neither byte makes an address, a small number or text, whatever its width. */
#pragma once

#include "runtime/core/support.h"

#include <string.h>

enum { PATTERN_OF_ZONES = 0xf9, PATTERN_OF_FREED = 0xeb };

typedef uint64_t __attribute__((may_alias, aligned(1))) pattern_word;

HOT_INLINE uint64_t pattern_repeated(uint8_t byte)
{
    return byte * (UINT64_MAX / UINT8_MAX);
}

HOT_INLINE void pattern_fill(struct range range, uint8_t byte)
{
    enum { STORE = 16 };
    size_t last = range.end - range.start - STORE;
    char *start = (char *)range.start;
    if (last > (size_t)3 * STORE) {
        memset(start, byte, range.end - range.start);
        return;
    }
    /* Four stores that may overlap serve the most common sizes without a call. */
    memset(start, byte, STORE);
    memset(start + lesser(STORE, last), byte, STORE);
    memset(start + lesser((size_t)2 * STORE, last), byte, STORE);
    memset(start + last, byte, STORE);
}

HOT_INLINE bool pattern_is_whole(struct range range, uint8_t byte)
{
    enum { WORD = sizeof(uint64_t), FEW_BYTES = 8 * WORD };
    size_t size = range.end - range.start;
    const uint8_t *bytes = (const uint8_t *)range.start;
    if (size < WORD || size > FEW_BYTES)
        return !size || (*bytes == byte && memcmp(bytes, bytes + 1, size - 1) == 0);
    uint64_t differences = *(const pattern_word *)(bytes + size - WORD) ^ pattern_repeated(byte);
    for (size_t at = 0; at < size - WORD; at += WORD)
        differences |= *(const pattern_word *)(bytes + at) ^ pattern_repeated(byte);
    return !differences;
}

/* From the first byte that has changed to the last; empty if none has. */
static inline struct range pattern_changes(struct range range, uint8_t byte)
{
    while (range.start < range.end && *(const uint8_t *)range.start == byte)
        range.start++;
    while (range.start < range.end && *(const uint8_t *)(range.end - 1) == byte)
        range.end--;
    return range;
}
