/* Writes what byte_cursor.h reads, for answers that go into the cache. */
#pragma once

#include "base/text.h"

#include <stdint.h>
#include <string.h>

static inline void pack_number(struct text *bytes, uint64_t number)
{
    do {
        char byte = (char)((number & 0x7f) | (number > 0x7f ? 0x80 : 0));
        text_add_bytes(bytes, &byte, 1);
    } while (number >>= 7);
}

static inline void pack_text(struct text *bytes, const char *text)
{
    text_add_bytes(bytes, text, strlen(text) + 1);
}
