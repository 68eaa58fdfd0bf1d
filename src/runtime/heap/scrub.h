/* Recycled memory still holds the pointers of its last use, and those would hide leaks. They are cleared when
 * a block is handed out. Only words that could be heap addresses are changed, and those differ from run to
 * run anyway, so a program that reads what it never wrote, or a MALLOC_PERTURB_ pattern, sees nothing new. */
#pragma once

#include "runtime/heap/block_map.h"

enum { SCRUB_SMALL = 128 };

void scrub_large(uintptr_t start, size_t size);

/* `start` is aligned to a word. */
HOT_INLINE void scrub(uintptr_t start, size_t size)
{
    if (unlikely(size > SCRUB_SMALL)) {
        scrub_large(start, size);
        return;
    }
    uintptr_t lowest = block_map.lowest;
    uintptr_t span = block_map.span;
    program_word *words = (program_word *)start;
    for (size_t i = 0; i < size / sizeof *words; i++)
        words[i] &= -(uintptr_t)(words[i] - lowest >= span);
}
