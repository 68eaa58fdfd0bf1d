/* Pointers that do not look like one: with a tag or a counter in their spare bits, boxed in a NaN, or at an
 * odd offset in a packed record. Looking for them is slow, so it is done only before a block is called lost.
 * Since any data may resemble one, only those to a block's start hold it for sure. */
#pragma once

#include <stdint.h>

enum { DISGUISES = 10, TAGGED_DISGUISES = 2 /* The first ones. */ };

/* The addresses that the word at `source` may stand for, besides its own value. `next` is the word after it.
 */
__attribute__((always_inline)) static inline void disguised_readings(uintptr_t word, uintptr_t next,
                                                                     uintptr_t readings[DISGUISES])
{
    enum { TAG_BITS = 16, LOW_TAG_UNIT = 8, LOW_ADDRESS_BITS = 40 };
    /* JavaScript engines and LuaJIT keep 47 bits of an address. */
    uintptr_t short_form = word & (UINTPTR_MAX >> (TAG_BITS + 1));
    uintptr_t long_form = word & (UINTPTR_MAX >> TAG_BITS);
    readings[0] =
        (short_form & -(uintptr_t)LOW_TAG_UNIT) != word ? (short_form & -(uintptr_t)LOW_TAG_UNIT) : 0;
    readings[1] = long_form != word ? (long_form & -(uintptr_t)LOW_TAG_UNIT) : 0;
    readings[2] = word >> TAG_BITS;
#pragma GCC unroll 8
    for (unsigned offset = 1; offset < sizeof word; offset++) {
        uintptr_t low_part = word >> (8 * offset);
        uintptr_t address = low_part | next << (64 - 8 * offset);
        /* Where the heap lies low, as without PIE, any counter after a few zero bytes would be an address. */
        readings[2 + offset] = low_part || address >> LOW_ADDRESS_BITS ? address : 0;
    }
}
