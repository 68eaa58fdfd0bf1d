#include "runtime/core/lock.h"

#include "arch/arch.h"
#include "launch/kernel.h"
#include "ledger/message.h"

#include <limits.h>
#include <linux/futex.h>

enum { SPINS = 200, YIELDS = 50, NAP = 50 * 1000 };

/* A holder that a handler's longjmp took away never lets go. No live one is this slow. */
static const uint64_t abandoned_after = 2000000000;

static _Atomic bool tables_held;
static THREAD_LOCAL unsigned tables_depth;
static THREAD_LOCAL uint64_t mask_before_tables;

uint64_t signal_mask_set(uint64_t mask)
{
    uint64_t previous = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &previous, sizeof mask);
    return previous;
}

static struct timespec to_timespec(uint64_t nanoseconds)
{
    return (struct timespec){ (time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000) };
}

void wait_for_change(_Atomic uint32_t *word, uint32_t value, uint64_t limit)
{
    struct timespec timeout = to_timespec(limit);
    syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout, NULL, 0);
}

void wake_waiters(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void sleep_briefly(uint64_t nanoseconds)
{
    struct timespec time = to_timespec(nanoseconds);
    syscall(SYS_nanosleep, &time, NULL);
}

/* Ends in sleeping, since yielding never lets a holder of lower real-time priority run. */
static void back_off(unsigned attempt)
{
    KEEP_ERRNO;
    if (attempt < SPINS)
        arch_relax();
    else if (attempt < SPINS + YIELDS)
        syscall(SYS_sched_yield);
    else
        sleep_briefly(NAP);
}

void lock_tables(void)
{
    if (!tables_depth) {
        mask_before_tables = signal_mask_set(UINT64_MAX);
        for (unsigned attempt = 0; atomic_exchange_explicit(&tables_held, true, memory_order_acquire);
             attempt++)
            back_off(attempt);
    }
    tables_depth++;
}

void unlock_tables(void)
{
    if (--tables_depth)
        return;
    atomic_store_explicit(&tables_held, false, memory_order_release);
    signal_mask_set(mask_before_tables);
}

void lock_tables_reset(void)
{
    atomic_store(&tables_held, false);
}

bool quick_lock_take(struct quick_lock *lock)
{
    uintptr_t self = (uintptr_t)&tables_depth;
    uint64_t deadline = 0;
    for (unsigned attempt = 0;; attempt++) {
        uintptr_t holder = 0;
        if (atomic_compare_exchange_strong(&lock->holder, &holder, self))
            return true;
        if (holder == self)
            return false;
        if (attempt == SPINS)
            deadline = ledger_now() + abandoned_after;
        if (deadline && ledger_now() > deadline &&
            atomic_compare_exchange_strong(&lock->holder, &holder, self))
            return true;
        back_off(attempt);
    }
}
