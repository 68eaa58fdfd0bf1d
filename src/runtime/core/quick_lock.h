/* A lock for frequent, short sections, where blocking signals would cost too much. */
#pragma once

#include "runtime/core/support.h"

struct quick_lock {
    _Atomic uintptr_t holder;
};

/* False if this thread holds it already, which means that a signal handler interrupted the section. Also
 * false, and tracking ends, if the holder seems gone for good: it may only be slow, so two must not go in. */
bool quick_lock_take(struct quick_lock *lock);
/* For counters, which survive two writers: takes it from a holder that seems gone. */
bool quick_lock_seize(struct quick_lock *lock);
/* For a thread that waits for something, perhaps with such a lock held. */
void quick_lock_show_life(void);

static inline void quick_lock_release(struct quick_lock *lock)
{
    atomic_store_explicit(&lock->holder, 0, memory_order_release);
}
