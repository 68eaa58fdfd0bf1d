#include "runtime/heap/scrub.h"

#include "runtime/core/runtime.h"

/* Reading is the cost, so only the start of a large block is cleared. From 128 KiB glibc maps fresh pages. */
enum { REACH = 2 << 10, VALGRIND_MODE_REACH = 128 << 10 };

void scrub_large(uintptr_t start, size_t size)
{
    size = lesser(size, session_has(SESSION_VALGRIND_MODE) ? VALGRIND_MODE_REACH : REACH);
    uintptr_t lowest = block_map.lowest;
    uintptr_t span = block_map.span;
    program_word *words = (program_word *)start;
    /* A page that is only read costs no memory. */
#pragma GCC unroll 4
    for (size_t i = 0; i < size / sizeof *words; i++)
        if (unlikely(words[i] - lowest < span))
            words[i] = 0;
}
