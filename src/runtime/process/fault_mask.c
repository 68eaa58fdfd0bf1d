#include "runtime/process/fault_mask.h"

#include "freestanding/kernel.h"
#include "runtime/core/pages.h"

enum belief { BELIEF_INHERITED, BELIEF_OPEN, BELIEF_BLOCKED };

static THREAD_LOCAL enum belief belief;
/* A new thread has its creator's mask. If that blocks SIGBUS, it came from the last call that did. */
static _Atomic bool last_blocked_both;

static bool is_believed(const sigset_t *mask)
{
    return sigismember(mask, SIGBUS) &&
           (belief == BELIEF_INHERITED ? last_blocked_both : belief == BELIEF_BLOCKED);
}

int fault_mask_change(mask_function *real, int how, const sigset_t *set, sigset_t *old)
{
    sigset_t changed;
    bool has_fault = set && sigismember(set, SIGSEGV);
    bool blocks_bus = set && how != SIG_UNBLOCK && sigismember(set, SIGBUS);
    if (has_fault && blocks_bus) {
        changed = *set;
        sigdelset(&changed, SIGSEGV);
    }
    int result = real(how, has_fault && blocks_bus ? &changed : set, old);
    if (result)
        return result;
    if (old && is_believed(old))
        sigaddset(old, SIGSEGV);
    if (set && (has_fault || how == SIG_SETMASK))
        belief = has_fault && blocks_bus ? BELIEF_BLOCKED : BELIEF_OPEN;
    if (blocks_bus)
        last_blocked_both = has_fault;
    return 0;
}

bool fault_mask_is_believed(const ucontext_t *context)
{
    return is_believed(&context->uc_sigmask);
}

void fault_mask_defer(siginfo_t *info, ucontext_t *context)
{
    KEEP_ERRNO;
    sigaddset(&context->uc_sigmask, SIGSEGV);
    /* Only the main thread may pass on who sent it. */
    if (info->si_code == SI_TKILL)
        syscall(SYS_tgkill, kernel_pid(), kernel_tid(), SIGSEGV);
    else if (syscall(SYS_rt_sigqueueinfo, kernel_pid(), SIGSEGV, info) != 0)
        syscall(SYS_kill, kernel_pid(), SIGSEGV);
}
