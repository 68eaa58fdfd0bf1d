/* The two ways to turn seccomp on. Their arguments are integers, which travel alike whether variadic or not.
 */
#include "runtime/process/sandbox.h"
#include "runtime/core/linking.h"
#include "runtime/core/runtime.h"
#include "runtime/hooks/hooks.h"

#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

typedef long any_call(long, long, long, long, long, long, long);

EXPORT any_call hook_prctl __asm__("prctl");
EXPORT any_call hook_syscall __asm__("syscall");

COLD static void before_seccomp(bool is_strict, long filter)
{
    KEEP_ERRNO;
    if (runtime_owns_ledger() && (is_strict || sandbox_is_fatal((const struct sock_fprog *)filter)))
        runtime_withdraw(TROUBLE_SANDBOXED);
}

static void before_prctl(long option, long mode, long filter)
{
    if (unlikely((int)option == PR_SET_SECCOMP))
        before_seccomp(mode == SECCOMP_MODE_STRICT, filter);
}

long hook_prctl(long option, long a, long b, long c, long d, long e, long f)
{
    any_call *next = NEXT_NAMED("prctl");
    before_prctl(option, a, b);
    return next(option, a, b, c, d, e, f);
}

long hook_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    /* Strict mode with flags is invalid, and is how libseccomp learns that the call exists. */
    bool is_strict = (int)a == SECCOMP_SET_MODE_STRICT && !(int)b;
    if (unlikely(number == SYS_seccomp) && (is_strict || (int)a == SECCOMP_SET_MODE_FILTER))
        before_seccomp(is_strict, c);
    else if (unlikely(number == SYS_prctl))
        before_prctl(a, b, c);
    any_call *next = NEXT_NAMED("syscall");
    if (hooks_system_call_may_wait(number))
        return hooks_wait_in_system_call(next, number, a, b, c, d, e, f);
    return next(number, a, b, c, d, e, f);
}
