#include "runtime/libc/control_signal.h"

#include "arch/arch.h"
#include "freestanding/kernel.h"
#include "ledger/ledger.h"
#include "runtime/core/support.h"

static control_handler *own_handler;
static struct kernel_action libc_action;

static void on_control_signal(int number, siginfo_t *info, void *context)
{
    if (!(own_handler && own_handler(info, context)) && (uintptr_t)libc_action.handler > (uintptr_t)SIG_IGN)
        libc_action.handler(number, info, context);
}

void control_signal_listen(void)
{
    KEEP_ERRNO;
    if (MEMLOUPE_INJECTED && !own_handler)
        return;
    struct kernel_action action = { 0 };
    syscall(SYS_rt_sigaction, LEDGER_CONTROL_SIGNAL, NULL, &action, sizeof action.mask);
    if (action.handler == on_control_signal)
        return;
    libc_action = action;
    action =
        (struct kernel_action){ on_control_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK, NULL, UINT64_MAX };
    arch_set_restorer(&action);
    syscall(SYS_rt_sigaction, LEDGER_CONTROL_SIGNAL, &action, NULL, sizeof action.mask);
}

void control_signal_start(control_handler *handler)
{
    own_handler = handler;
    control_signal_listen();
}

void control_signal_stop(void)
{
    struct kernel_action action = { 0 };
    own_handler = NULL;
    syscall(SYS_rt_sigaction, LEDGER_CONTROL_SIGNAL, NULL, &action, sizeof action.mask);
    if (action.handler != on_control_signal)
        return;
    /* That drops a signal of ours that is still on its way. libc's own handler would ignore one. */
    if (!libc_action.handler)
        syscall(SYS_rt_sigaction, LEDGER_CONTROL_SIGNAL,
                &(struct kernel_action){ .handler = (void *)SIG_IGN }, NULL, sizeof action.mask);
    syscall(SYS_rt_sigaction, LEDGER_CONTROL_SIGNAL, &libc_action, NULL, sizeof action.mask);
}
