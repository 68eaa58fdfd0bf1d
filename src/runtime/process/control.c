#include "runtime/process/control.h"

#include "freestanding/kernel.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/heat/sampler.h"
#include "runtime/libc/signal_stacks.h"
#include "runtime/libc/threads.h"
#include "runtime/libc/waits.h"
#include "runtime/process/ending.h"
#include "runtime/process/resuming.h"
#include "runtime/scan/parking.h"

#include <string.h>

struct interruption {
    ucontext_t *context;
    uint64_t time;
    uintptr_t mark;
    bool keeps_deadline;
};

/* The program should not notice us, unless a signal of its own is waiting to interrupt the same call. */
static void hide_interruption(void *argument)
{
    struct interruption *interruption = argument;
    ucontext_t *context = interruption->context;
    uint64_t pending = 0;
    uint64_t blocked;
    memcpy(&blocked, &context->uc_sigmask, sizeof blocked);
    syscall(SYS_rt_sigpending, &pending, sizeof pending);
    struct registers registers;
    arch_context_registers(context, &registers);
    if ((pending & ~blocked & ~signal_bit(LEDGER_CONTROL_SIGNAL)) ||
        !address_is_readable(registers.pc - ARCH_RESTART_REACH))
        return;
    if (MEMLOUPE_INJECTED)
        interruption->keeps_deadline = resuming_prepare(context, interruption->mark);
    else if (!waits_note_interruption(context, interruption->time))
        arch_restart_system_call(context, origin_after_returns);
}

static void serve_supervisor(void *context)
{
    if (ledger.header->must_halt)
        ending_at_limit(context);
    else
        scan_for_supervisor(context);
}

bool control_handle(const siginfo_t *info, ucontext_t *context)
{
    if (sampler_take(info, context))
        return true;
    if (info->si_code != SI_QUEUE)
        return false;
    int error = errno;
    struct interruption interruption = { context, waits_now(), (uintptr_t)info->si_ptr, false };
    if (!parking_serve(context))
        thread_call_with_room(serve_supervisor, context);
    thread_call_with_room(hide_interruption, &interruption);
    errno = error;
    if (MEMLOUPE_INJECTED && interruption.keeps_deadline)
        resuming_leave_handler(context);
    return true;
}
