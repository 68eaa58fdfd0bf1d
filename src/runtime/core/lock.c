#include "runtime/core/lock.h"

#include "arch/arch.h"
#include "freestanding/kernel.h"
#include "freestanding/time_units.h"
#include "runtime/core/debug.h"

#include <limits.h>
#include <linux/futex.h>
#include <time.h>

enum { SPINS = 200, YIELDS = 50, NAP = 50 * 1000 };

static _Atomic bool tables_held;
static THREAD_LOCAL unsigned tables_depth;
static THREAD_LOCAL uint64_t mask_before_tables;

uint64_t signal_mask_set(uint64_t mask)
{
    uint64_t previous = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &previous, sizeof mask);
    return previous;
}

void wait_for_change(_Atomic uint32_t *word, uint32_t value, uint64_t limit)
{
    struct timespec timeout = as_timespec(limit);
    syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout, NULL, 0);
}

void wake_waiters(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void sleep_briefly(uint64_t nanoseconds)
{
    struct timespec time = as_timespec(nanoseconds);
    _Atomic uint32_t never_changes = 0;
    /* nanosleep would make the kernel forget the deadline of a wait that we have interrupted. */
    if (MEMLOUPE_INJECTED)
        wait_for_change(&never_changes, 0, nanoseconds);
    else
        syscall(SYS_nanosleep, &time, NULL);
}

void back_off(unsigned attempt)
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
    INVARIANT(tables_depth);
    if (--tables_depth)
        return;
    atomic_store_explicit(&tables_held, false, memory_order_release);
    signal_mask_set(mask_before_tables);
}

void call_with_tables(void (*function)(void *), void *argument)
{
    static _Alignas(16) char stack[64 << 10];
    LOCK_TABLES;
    if ((uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack < sizeof stack)
        function(argument);
    else
        arch_call_on_stack(argument, function, stack + sizeof stack);
}

void lock_tables_reset(void)
{
    atomic_store(&tables_held, false);
}
