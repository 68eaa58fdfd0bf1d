#include "runtime/core/quick_lock.h"

#include "runtime/core/lock.h"
#include "runtime/core/state.h"

/* A holder that a handler's longjmp took away never lets go. Waiters count their own naps and not the time,
 * which goes on while the whole process is stopped. */
enum { NAPS_UNTIL_ABANDONED = 20000 };

static _Atomic uint32_t signs_of_life;
static THREAD_LOCAL char identity;

void quick_lock_show_life(void)
{
    signs_of_life++;
}

static bool acquire(struct quick_lock *lock, bool may_steal)
{
    uintptr_t self = (uintptr_t)&identity;
    uintptr_t awaited = 0;
    uint32_t signs = 0;
    for (unsigned attempt = 0, patience = 0;; attempt++) {
        uintptr_t holder = 0;
        if (atomic_compare_exchange_strong(&lock->holder, &holder, self))
            return true;
        if (holder == self || (!may_steal && gate.generation == GATE_CLOSED))
            return false;
        if (holder != awaited || signs != signs_of_life)
            patience = NAPS_UNTIL_ABANDONED;
        awaited = holder;
        signs = signs_of_life;
        if (patience)
            patience--;
        else if (!may_steal)
            runtime_stop(TROUBLE_ABANDONED_LOCK);
        else if (atomic_compare_exchange_strong(&lock->holder, &holder, self))
            return true;
        back_off(attempt);
    }
}

bool quick_lock_take(struct quick_lock *lock)
{
    return acquire(lock, false);
}

bool quick_lock_seize(struct quick_lock *lock)
{
    return acquire(lock, true);
}
