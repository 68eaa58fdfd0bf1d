/* Locks and waits for code that runs inside malloc and signal handlers. */
#pragma once

#include "runtime/core/support.h"

/* The one lock for rare changes to shared tables. It nests, and blocks every signal while it is held, so a
 * handler, a longjmp out of one or a scan never finds those tables half changed. */
void lock_tables(void);
void unlock_tables(void);
/* For a forked child, where the holder may be gone. */
void lock_tables_reset(void);

static inline void unlock_tables_at_exit(const int *unused)
{
    (void)unused;
    unlock_tables();
}

/* Holds that lock until the scope ends. */
#define LOCK_TABLES \
    __attribute__((cleanup(unlock_tables_at_exit), unused)) const int tables_locked = (lock_tables(), 0)

/* Calls a function with that lock held, on a stack of the runtime's own. A hook may have been called on a
 * coroutine's or a signal stack with little to spare, so whatever needs more than a few frames comes here. */
void call_with_tables(void (*function)(void *), void *argument);

/* Returns the previous mask. Unlike libc's, it reaches the signals that glibc keeps for itself. */
uint64_t signal_mask_set(uint64_t mask);

static inline uint64_t signal_bit(int number)
{
    return (uint64_t)1 << (number - 1);
}

/* Sleeps while the word holds `value`, for that many nanoseconds at most. It may be in shared memory. */
void wait_for_change(_Atomic uint32_t *word, uint32_t value, uint64_t limit);
void wake_waiters(_Atomic uint32_t *word);
void sleep_briefly(uint64_t nanoseconds);
/* Between attempts at a lock. It ends in sleeping, since yielding never lets a holder of lower real-time
 * priority run. */
void back_off(unsigned attempt);
