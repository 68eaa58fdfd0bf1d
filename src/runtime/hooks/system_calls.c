/* prctl and syscall, by which a program may turn seccomp on, wait, fork, kill or exit unseen by other hooks.
 * Their arguments are integers, which travel alike whether variadic or not. */
#include "ledger/message.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/hooks/hooks.h"
#include "runtime/loader/linking.h"
#include "runtime/process/children.h"
#include "runtime/process/ending.h"
#include "runtime/process/sandbox.h"

#include <linux/prctl.h>
#include <sched.h>
#include <sys/syscall.h>

enum { PIDFD_SEND_SIGNAL = 424 }; /* Older headers lack it. */

typedef long any_call(long, long, long, long, long, long, long);

EXPORT any_call hook_prctl __asm__("prctl");
EXPORT any_call hook_syscall __asm__("syscall");

long hook_prctl(long option, long a, long b, long c, long d, long e, long f)
{
    any_call *next = NEXT_NAMED("prctl");
    sandbox_before_call(SYS_prctl, option, a, b);
    return next(option, a, b, c, d, e, f);
}

/* Whether the call starts a process with a copy of this one's memory, and returns at once. */
static bool makes_copy(long number, long first)
{
    enum { CLONE3 = 435 }; /* Older headers lack it. Its flags are the first word of a structure. */
    if (number == CLONE3 && first && address_is_readable((uintptr_t)first))
        return !(word_at((uintptr_t)first) & (CLONE_VM | CLONE_VFORK));
    return number == SYS_clone && !(first & (CLONE_VM | CLONE_VFORK));
}

COLD static long make_copy(any_call *next, long number, long a, long b, long c, long d, long e)
{
    uint64_t time = runtime_owns_ledger() ? ledger_now() : 0;
    long child = next(number, a, b, c, d, e, 0);
    if (child > 0 && time)
        child_announce_fork((int)child, time);
    return child;
}

long hook_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    sandbox_before_call(number, a, b, c);
    any_call *next = NEXT_NAMED("syscall");
    if (unlikely(number == SYS_exit_group))
        ending_by_exit((int)a, THIS_CALL);
    else if (unlikely(number == PIDFD_SEND_SIGNAL))
        hooks_announce_kill_by_descriptor((int)a, (int)b);
    if (hooks_system_call_may_wait(number))
        return hooks_wait_in_system_call(next, number, a, b, c, d, e, f);
    if (unlikely(makes_copy(number, a)))
        return make_copy(next, number, a, b, c, d, e);
    return next(number, a, b, c, d, e, f);
}
