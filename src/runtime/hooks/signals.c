/* Every way to set or ask for a signal's action, so that the program sees only what it set itself. */
#include "runtime/process/signals.h"
#include "runtime/core/lock.h"
#include "runtime/core/state.h"
#include "runtime/libc/signal_stacks.h"
#include "runtime/libc/threads.h"
#include "runtime/loader/linking.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    runtime_is_tracking();
    if (!signal_is_intercepted(number))
        return NEXT(sigaction)(number, action, old);
    LOCK_TABLES;
    int result = NEXT(sigaction)(number, action, old);
    if (result == 0 && old)
        signal_reveal(number, old);
    if (result == 0 && action)
        signal_disguise(number);
    return result;
}

static sighandler_t settle(int number, sighandler_t replaced)
{
    if (!signal_is_intercepted(number) || replaced == SIG_ERR)
        return replaced;
    LOCK_TABLES;
    struct sigaction old = { .sa_handler = replaced };
    signal_reveal(number, &old);
    signal_disguise(number);
    return old.sa_handler;
}

static sighandler_t set_handler(sighandler_t (*real)(int, sighandler_t), int number, sighandler_t handler)
{
    runtime_is_tracking();
    if (!signal_is_intercepted(number))
        return real(number, handler);
    LOCK_TABLES;
    return settle(number, real(number, handler));
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(NEXT(signal), number, handler);
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return set_handler(NEXT(sysv_signal), number, handler);
}

#define SAME_AS(function) __attribute__((alias(function), nothrow, leaf))

EXPORT sighandler_t bsd_signal(int number, sighandler_t handler) SAME_AS("signal");
EXPORT sighandler_t ssignal(int number, sighandler_t handler) SAME_AS("signal");
/* What `signal` means in strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) SAME_AS("sysv_signal");

/* It changes the signal mask too, which the lock would put back. */
EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
    runtime_is_tracking();
    return settle(number, NEXT(sigset)(number, handler));
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    runtime_is_tracking();
    bool disables = stack && (stack->ss_flags & SS_DISABLE);
    int result = NEXT(sigaltstack)(stack, old);
    if (result == 0 && old && thread_is_own_signal_stack(old))
        *old = (stack_t){ .ss_flags = SS_DISABLE };
    if (result == 0 && disables && runtime_owns_ledger())
        thread_use_signal_stack();
    if (result == 0 && stack && !disables && runtime_owns_ledger())
        signals_avoid_signal_stacks();
    return result;
}
