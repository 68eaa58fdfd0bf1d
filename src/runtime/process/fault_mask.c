#include "runtime/process/fault_mask.h"

#include "freestanding/kernel.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/libc/threads.h"
#include "runtime/libc/waits.h"

#include <string.h>

enum { ANY_PROCESS = -1, GLIBC_SIGNAL = 32 };

static THREAD_LOCAL struct belief {
    uint64_t mask;   /* The real one when SIGSEGV was last left out of it; 0 if there is no belief. */
    bool is_own;     /* Until then, the creator's holds. */
    bool is_lifted;  /* It holds again only if that very mask comes back. */
    int given_up_in; /* A process. A vfork child changes nothing else, since all this is its parent's. */
} belief;
static _Atomic bool has_any_belief;

/* Without the signals that libc or the kernel would not block. */
static uint64_t bits_of(const sigset_t *set)
{
    uint64_t bits;
    memcpy(&bits, set, sizeof bits);
    return bits & ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP) | signal_bit(GLIBC_SIGNAL) |
                    signal_bit(GLIBC_SIGNAL + 1));
}

static uint64_t block(uint64_t more)
{
    KEEP_ERRNO;
    sigset_t before = { 0 };
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &more, &before, sizeof more);
    return bits_of(&before);
}

static uint64_t believed_mask(void)
{
    return belief.is_own || !this_thread ? belief.mask : this_thread->inherited_mask;
}

static int this_process(void)
{
    return runtime_has_withdrawn() ? ANY_PROCESS : kernel_pid();
}

static bool is_believed(uint64_t mask)
{
    uint64_t believed = believed_mask();
    return believed && (belief.is_lifted ? mask : mask & believed) == believed &&
           (!belief.given_up_in || belief.given_up_in != this_process());
}

uint64_t fault_mask_bequest(void)
{
    uint64_t mask = believed_mask() && !runtime_has_withdrawn() ? block(0) : 0;
    return is_believed(mask) ? mask : 0;
}

void fault_mask_give_up(void)
{
    if (!believed_mask() || belief.given_up_in == this_process())
        return;
    if (is_believed(block(0)))
        block(signal_bit(SIGSEGV));
    belief.given_up_in = this_process();
}

/* `wanted` is the mask as the program will see it. */
static void believe(uint64_t wanted)
{
    uint64_t mask = believed_mask();
    bool blocks_bus = wanted & signal_bit(SIGBUS);
    if (blocks_bus)
        mask = wanted & signal_bit(SIGSEGV) ? wanted & ~signal_bit(SIGSEGV) : 0;
    belief = (struct belief){ mask, .is_own = true, .is_lifted = !blocks_bus };
    if (mask)
        has_any_belief = true;
}

int fault_mask_change(mask_function *real, int how, const sigset_t *set, sigset_t *old)
{
    const uint64_t fault = signal_bit(SIGSEGV);
    const uint64_t both = fault | signal_bit(SIGBUS);
    uint64_t given = set ? bits_of(set) : 0;
    bool hides = (how == SIG_BLOCK || how == SIG_SETMASK) && (given & both) == both;
    if (!hides && !believed_mask())
        return real(how, set, old);
    if (!runtime_owns_ledger()) {
        fault_mask_give_up();
        return real(how, set, old);
    }
    uint64_t mask = block(0);
    bool was_believed = is_believed(mask);
    uint64_t seen = was_believed ? mask | fault : mask;
    if (set && (how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK)) {
        uint64_t wanted = how == SIG_SETMASK ? given : how == SIG_BLOCK ? seen | given : seen & ~given;
        if (was_believed && (wanted & both) == fault)
            block(fault);
        /* First, since a pending signal arrives as the mask changes. */
        believe(wanted);
    }
    sigset_t changed;
    if (hides) {
        changed = *set;
        sigdelset(&changed, SIGSEGV);
    }
    int result = real(how, hides ? &changed : set, old);
    if (result == 0 && old && was_believed)
        sigaddset(old, SIGSEGV);
    return result;
}

/* Alone the thread would have gone on waiting, unless another signal is about to interrupt it. */
static void resume_wait(const ucontext_t *context)
{
    uint64_t pending = 0;
    syscall(SYS_rt_sigpending, &pending, sizeof pending);
    struct registers registers;
    arch_context_registers(context, &registers);
    if (!(pending & ~bits_of(&context->uc_sigmask)) && address_is_readable(registers.pc - ARCH_RESTART_REACH))
        waits_note_interruption(context, waits_now());
}

bool fault_mask_defer(siginfo_t *info, ucontext_t *context)
{
    KEEP_ERRNO;
    uint64_t mask = bits_of(&context->uc_sigmask);
    /* Such a thread cannot find its creator's belief yet. */
    bool is_starting = !this_thread && !belief.is_own && has_any_belief;
    /* If it is blocked there and came all the same, a call like sigsuspend has opened it. */
    if ((mask & signal_bit(SIGSEGV)) || !(is_starting ? mask & signal_bit(SIGBUS) : is_believed(mask)))
        return false;
    sigaddset(&context->uc_sigmask, SIGSEGV);
    /* Only the main thread may pass on who sent it. */
    if (info->si_code == SI_TKILL)
        syscall(SYS_tgkill, kernel_pid(), kernel_tid(), SIGSEGV);
    else if (syscall(SYS_rt_sigqueueinfo, kernel_pid(), SIGSEGV, info) != 0)
        syscall(SYS_kill, kernel_pid(), SIGSEGV);
    resume_wait(context);
    return true;
}
