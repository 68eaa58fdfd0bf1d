#include "runtime/process/ending.h"

#include "launch/kernel.h"
#include "runtime/core/journal.h"
#include "runtime/core/linking.h"
#include "runtime/core/lock.h"
#include "runtime/core/runtime.h"
#include "runtime/scan/lsan.h"
#include "runtime/unwind/crosscheck.h"

#include <stdio.h>
#include <stdlib.h>

static int quick_exit_status;

/* Returns the status to exit with. */
static int finish(int status, int signal, enum scan_ending ending, struct origin *origin)
{
    /* By now the process would be gone, so no handler may run; but another thread's scan must reach us. */
    signal_mask_set(~signal_bit(LEDGER_CONTROL_SIGNAL));
    if (!scan_claim(true))
        return status;
    struct ledger_header *header = journal.header;
    header->exit_status = status & 0xff;
    header->fatal_signal = signal;
    header->state = LEDGER_ENDING;
    if (MEMLOUPE_CHECKED)
        crosscheck_finish();
    scan_at_end(ending, origin);
    header->state = LEDGER_ENDED;
    int verdict = session_has(SESSION_VALGRIND_MODE) ? journal_ask() : -1;
    return verdict < 0 ? status : verdict;
}

_Noreturn static void exit_now(int status)
{
    for (;;)
        syscall(SYS_exit_group, status);
}

static void on_normal_exit(int status, void *unused)
{
    (void)unused;
    if (!runtime_owns_ledger())
        return;
    lsan_read_settings();
    /* All that exit has left to do. It comes first, since it may need a lock or a reader that we would park.
     */
    fcloseall();
    struct origin origin = origin_of_caller(NEXT(exit), 0);
    exit_now(finish(status, 0, SCAN_AT_EXIT, &origin));
}

static void on_quick_exit(void *unused)
{
    (void)unused;
    if (!runtime_owns_ledger())
        return;
    struct origin origin = origin_of_caller(NEXT(quick_exit), 0);
    exit_now(finish(quick_exit_status, 0, SCAN_AT_EXIT, &origin));
}

void ending_start(void)
{
    int (*at_quick_exit_of)(void (*)(void *), void *) = linking_next("__cxa_at_quick_exit").address;
    NEXT(on_exit)(on_normal_exit, NULL);
    at_quick_exit_of(on_quick_exit, NULL);
}

void ending_note_quick_exit(int status)
{
    quick_exit_status = status;
}

void ending_by_exit(int status, struct call call)
{
    if (runtime_owns_ledger()) {
        lsan_read_settings();
        struct origin origin = origin_of_caller(NULL, call.stack_pointer);
        status = finish(status, 0, SCAN_AT_EXIT, &origin);
    }
    exit_now(status);
}

void ending_by_signal(int number, const ucontext_t *context)
{
    struct origin origin = origin_of_context(context);
    if (number == SIGABRT)
        origin_outside(context, NEXT(abort), &origin);
    finish(0, number, SCAN_AT_SIGNAL, &origin);
}

bool ending_is_abort(const ucontext_t *context)
{
    struct origin origin;
    return origin_outside(context, NEXT(abort), &origin);
}
