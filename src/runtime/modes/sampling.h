/* `run --sample`: counts only the blocks that a random point in the stream of allocated bytes falls into, and
 * each for as many as it stands for. */
#pragma once

#include "runtime/heap/modes.h"

enum { SAMPLING_FILTER_SIZE = 1 << 14 };

enum sampling_decision { SAMPLING_UNDECIDED, SAMPLING_CHOSEN, SAMPLING_PASSED };

struct sampling_thread {
    uint64_t bytes_left;
    uint64_t random;
    enum sampling_decision decision; /* From the hook that is running. */
};

INTERNAL THREAD_LOCAL struct sampling_thread sampling_thread;
/* Counts the chosen blocks by a hash of their addresses, so that most frees need look no further. */
INTERNAL _Atomic uint8_t sampling_filter[SAMPLING_FILTER_SIZE];

HOT_INLINE _Atomic uint8_t *sampling_counter(uintptr_t address)
{
    return &sampling_filter[(address >> 4) % SAMPLING_FILTER_SIZE];
}

HOT_INLINE bool sampling_may_have(const void *block)
{
    return atomic_load_explicit(sampling_counter((uintptr_t)block), memory_order_relaxed);
}

/* If not, call sampling_decide. */
HOT_INLINE bool sampling_passes(size_t size)
{
    /* One more, so that a block of no size has a chance. */
    uint64_t left = sampling_thread.bytes_left;
    sampling_thread.bytes_left = left - size - 1;
    return left > size;
}

void sampling_decide(size_t size);
/* For a forked child, which must not draw its parent's numbers. */
void sampling_reseed(void);

/* A block's note is the number of blocks that it stands for. */
INTERNAL const struct block_mode sampling_mode;
