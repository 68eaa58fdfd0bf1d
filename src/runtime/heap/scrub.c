#include "runtime/heap/scrub.h"

#include "runtime/core/runtime.h"
#include "runtime/heap/block_map.h"

enum {
    ALLOWANCE = 128 << 10,
    /* Only the start of a large block is cleared. From 128 KiB on, glibc maps fresh pages. */
    REACH = 128 << 10,
    SMALL = 256,
};

uint64_t scrub_allowance;

void scrub_start(void)
{
    scrub_allowance = session_has(SESSION_VALGRIND_MODE) ? UINT64_MAX
                      : session.sample_interval          ? 0
                                                         : ALLOWANCE;
}

void scrub_words(uintptr_t start, size_t size)
{
    uintptr_t lowest = block_map.lowest;
    uintptr_t span = block_map.span;
    program_word *words = (program_word *)start;
    size_t count = lesser(size, REACH) / sizeof *words;
    if (size <= SMALL) {
        for (size_t i = 0; i < count; i++)
            words[i] = words[i] - lowest < span ? 0 : words[i];
        return;
    }
    /* A page that is only read costs no memory. */
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        if (unlikely(words[i] - lowest < span))
            words[i] = 0;
}
