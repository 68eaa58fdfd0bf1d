#include "runtime/process/signals.h"

#include "freestanding/kernel.h"
#include "runtime/core/lock.h"
#include "runtime/core/tasks.h"
#include "runtime/heap/lane.h"
#include "runtime/libc/libc.h"
#include "runtime/process/ending.h"
#include "runtime/process/fault_mask.h"
#include "runtime/process/faults.h"

enum { STANDARD_SIGNALS = 32, FIRST_PUBLIC_REAL_TIME = 34, INIT_PID = 1 };

/* What the program believes to be in force, for the signals whose handler is on_signal. */
static struct sigaction wanted[NSIG];
static bool program_has_signal_stack;

bool signal_is_intercepted(int number)
{
    static const int harmless[] = { SIGKILL, SIGSTOP, SIGCHLD, SIGCONT, SIGTSTP,
                                    SIGTTIN, SIGTTOU, SIGURG,  SIGWINCH };
    if (runtime_has_withdrawn())
        return false;
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (number == harmless[i])
            return false;
    return (number > 0 && number < STANDARD_SIGNALS) || (number >= FIRST_PUBLIC_REAL_TIME && number < NSIG);
}

static bool is_fault(int number, const siginfo_t *info)
{
    return info->si_code > 0 && (number == SIGSEGV || number == SIGBUS || number == SIGILL ||
                                 number == SIGFPE || number == SIGTRAP || number == SIGSYS);
}

/* The signal is sent again and arrives as the handler returns, so a core dump shows the program's own state.
 */
static void die(int number, siginfo_t *info, ucontext_t *context)
{
    /* The kernel drops such signals for the first process of a pid namespace. */
    if (kernel_pid() == INIT_PID && !is_fault(number, info))
        return;
    if (runtime_owns_ledger()) {
        if (this_lane->moving.end && !is_fault(number, info) && number != SIGABRT &&
            !this_lane->deferred_signal) {
            this_lane->deferred_signal = number;
            return;
        }
        faults_log_crash(number, info, context);
        ending_by_signal(number, context);
    }
    /* Or the signal could arrive before the handler returns. */
    signal_mask_set(UINT64_MAX);
    libc_sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
    sigdelset(&context->uc_sigmask, number);
    /* qemu-user takes a signal that comes with a fault's details for a fault of its own. */
    if (emulator_is_present() ||
        syscall(SYS_rt_tgsigqueueinfo, kernel_pid(), kernel_tid(), number, info) != 0)
        syscall(SYS_tgkill, kernel_pid(), kernel_tid(), number);
}

/* abort resets the action inside libc once the program's handler has returned. */
static void die_if_aborting(siginfo_t *info, ucontext_t *context)
{
    KEEP_ERRNO;
    if (runtime_owns_ledger() && ending_is_abort(context))
        die(SIGABRT, info, context);
}

static void on_signal(int number, siginfo_t *info, void *context);

static bool catches_traps(void)
{
    struct sigaction action;
    return libc_sigaction(SIGTRAP, NULL, &action) == 0 && action.sa_sigaction == on_signal;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    struct sigaction *action = &wanted[number];
    void (*handler)(int, siginfo_t *, void *) = action->sa_sigaction;
    if (faults_handle(number, info, context, catches_traps))
        return;
    if (number == SIGSEGV && !is_fault(number, info) && fault_mask_defer(info, context))
        return;
    if (action->sa_handler == SIG_DFL) {
        KEEP_ERRNO;
        die(number, info, context);
        return;
    }
    if (action->sa_flags & SA_RESETHAND) {
        KEEP_ERRNO;
        LOCK_TABLES;
        struct sigaction reset = *action;
        reset.sa_handler = SIG_DFL;
        libc_sigaction(number, &reset, NULL);
        signal_disguise(number);
    }
    /* The kernel passes all three arguments to either kind of handler too. */
    handler(number, info, context);
    if (number == SIGABRT)
        die_if_aborting(info, context);
}

void signal_reveal(int number, struct sigaction *action)
{
    if (action->sa_sigaction == on_signal)
        *action = wanted[number];
}

/* Our signal stack saves a thread that is short of its own. The program's may be tiny or freed, which is no
 * error while no handler uses it, so that one is risked only for a stack overflow. */
static int flags_for_default(int number)
{
    bool changes_stack = !program_has_signal_stack || number == SIGSEGV || number == SIGBUS;
    return SA_SIGINFO | SA_RESTART | (changes_stack ? SA_ONSTACK : 0);
}

void signal_disguise(int number)
{
    struct sigaction action = { 0 };
    if (libc_sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_IGN ||
        action.sa_sigaction == on_signal)
        return;
    /* A handler needs us in front of it only if libc or the kernel will reset it unseen, or for guard pages.
     */
    bool is_default = action.sa_handler == SIG_DFL;
    if ((!is_default && number != SIGABRT && !(action.sa_flags & SA_RESETHAND) &&
         !faults_need_signal(number)) ||
        !runtime_owns_ledger())
        return;
    wanted[number] = action;
    action.sa_sigaction = on_signal;
    action.sa_flags = (int)((unsigned)action.sa_flags & ~SA_RESETHAND) | SA_SIGINFO;
    if (is_default) {
        action.sa_flags = flags_for_default(number);
        sigfillset(&action.sa_mask);
    }
    libc_sigaction(number, &action, NULL);
}

void signals_start(void)
{
    for (int number = 1; number < NSIG; number++)
        if (signal_is_intercepted(number))
            signal_disguise(number);
}

void signals_avoid_signal_stacks(void)
{
    LOCK_TABLES;
    if (program_has_signal_stack)
        return;
    program_has_signal_stack = true;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (signal_is_intercepted(number) && libc_sigaction(number, NULL, &action) == 0 &&
            action.sa_sigaction == on_signal && wanted[number].sa_handler == SIG_DFL) {
            action.sa_flags = flags_for_default(number);
            libc_sigaction(number, &action, NULL);
        }
    }
}

void signals_withdraw(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (signal_is_intercepted(number) && libc_sigaction(number, NULL, &action) == 0 &&
            action.sa_sigaction == on_signal)
            libc_sigaction(number, &wanted[number], NULL);
    }
}

void signal_raise_deferred(int *deferred)
{
    KEEP_ERRNO;
    syscall(SYS_tgkill, kernel_pid(), kernel_tid(), *deferred);
    *deferred = 0;
}
