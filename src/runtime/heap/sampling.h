/* `run --sample`: counts only the blocks that a random point in the stream of allocated bytes falls into, and
 * each for as many as it stands for. */
#pragma once

#include "runtime/core/support.h"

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
/* Inside a lane: whether to count the block. The loader's always are. */
bool sampling_admit(uintptr_t address, size_t size, uint64_t label);
void sampling_forget(uintptr_t address);
/* For a forked child, which must not draw its parent's numbers. */
void sampling_reseed(void);

/* How many bytes a block stands for. */
uint64_t sampling_bytes(size_t size, uint64_t label);
/* How many blocks: rounded at random, which leaves the mean as it is, so the caller keeps it for the free. */
uint64_t sampling_blocks(size_t size, uint64_t label);
