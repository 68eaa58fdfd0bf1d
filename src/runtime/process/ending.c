#include "runtime/process/ending.h"

#include "freestanding/kernel.h"
#include "ledger/message.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/state.h"
#include "runtime/heap/lane.h"
#include "runtime/libc/signal_stacks.h"
#include "runtime/libc/threads.h"
#include "runtime/loader/linking.h"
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
    struct ledger_header *header = ledger.header;
    header->exit_status = status & 0xff;
    header->fatal_signal = signal;
    header->state = LEDGER_ENDING;
    if (MEMLOUPE_CHECKED)
        crosscheck_finish();
    scan_at_end(ending, origin);
    header->ended = ledger_now();
    header->state = LEDGER_ENDED;
    int verdict = policy.awaits_verdict ? ledger_ask() : -1;
    return verdict < 0 ? status : verdict;
}

_Noreturn static void exit_now(int status)
{
    for (;;)
        NEXT(syscall)(SYS_exit_group, status);
}

/* The program called `function`, or else a hook with this stack pointer. */
struct exit_call {
    int status;
    const void *function;
    uintptr_t stack_pointer;
    const struct origin *origin; /* Or else all is known of the caller. */
    bool flushes;
};

static void scan_and_exit(void *argument)
{
    const struct exit_call *call = argument;
    lsan_read_settings();
    /* All that exit has left to do. It may need a lock or a reader that the scan would park. */
    if (!MEMLOUPE_INJECTED && call->flushes)
        fcloseall();
    struct origin origin =
        call->origin ? *call->origin : origin_of_caller(call->function, call->stack_pointer);
    exit_now(finish(call->status, 0, SCAN_AT_EXIT, &origin));
}

static void end_process(struct exit_call call)
{
    if (!runtime_owns_ledger())
        return;
    if (!MEMLOUPE_INJECTED && call.flushes && scan_is_needless())
        fcloseall();
    /* Asked again, since flushing may have allocated. */
    if (scan_is_needless())
        exit_now(finish(call.status, 0, SCAN_AT_EXIT, NULL));
    thread_call_with_room(scan_and_exit, &call);
}

static void on_normal_exit(int status, void *unused)
{
    (void)unused;
    end_process((struct exit_call){ .status = status, .function = NEXT(exit), .flushes = true });
}

static void on_quick_exit(void *unused)
{
    (void)unused;
    end_process((struct exit_call){ .status = quick_exit_status, .function = NEXT(quick_exit) });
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
    end_process((struct exit_call){ .status = status, .stack_pointer = call.stack_pointer });
    exit_now(status);
}

void ending_by_exit_from(int status, const struct origin *origin)
{
    end_process((struct exit_call){ .status = status, .origin = origin });
    exit_now(status);
}

/* <assert.h> leaves it out under NDEBUG. */
_Noreturn void __assert_fail(const char *text, const char *file, unsigned line, const char *function);

/* This hook's frame shows where the program's frames end, since libc's function may leave none. */
_Noreturn static void fail_assertion(const char *text, const char *file, unsigned line, const char *function)
{
    NEXT(__assert_fail)(text, file, line, function);
    __builtin_unreachable();
}

EXPORT _Noreturn void hook_assert_fail(const char *text, const char *file, unsigned line,
                                       const char *function) __asm__("__assert_fail")
    __attribute__((alias("fail_assertion")));

struct interruption {
    int number;
    const ucontext_t *context;
    bool is_abort;
};

static struct origin abort_origin;

void ending_note_abort(const struct origin *origin)
{
    abort_origin = *origin;
}

/* A handler may have jumped out of an earlier abort, so the signal must have come just below its frame. */
static bool is_outside_abort(const ucontext_t *context, struct origin *origin)
{
    enum { FRAMES_OF_ABORT = 512 };
    struct origin now = origin_of_context(context);
    if (origin_stack_start(&abort_origin) - now.registers.value[ARCH_STACK_POINTER] > FRAMES_OF_ABORT)
        return origin_outside(context, NEXT(abort), origin);
    *origin = abort_origin;
    return true;
}

static void scan_at_signal(void *argument)
{
    const struct interruption *signal = argument;
    lsan_read_settings();
    struct origin origin = origin_of_context(signal->context);
    if (signal->number == SIGABRT && !origin_outside(signal->context, fail_assertion, &origin))
        is_outside_abort(signal->context, &origin);
    finish(0, signal->number, SCAN_AT_SIGNAL, scan_is_needless() ? NULL : &origin);
}

void ending_by_signal(int number, const ucontext_t *context)
{
    thread_call_with_room(scan_at_signal, &(struct interruption){ .number = number, .context = context });
}

void ending_at_limit(const ucontext_t *context)
{
    struct origin origin = origin_of_context(context);
    if (!runtime_owns_ledger() || scan_is_mine() ||
        lane_is_interrupted(origin.registers.value[ARCH_STACK_POINTER]))
        return;
    lsan_read_settings();
    finish(0, SIGKILL, SCAN_AT_SIGNAL, &origin);
    syscall(SYS_kill, kernel_pid(), SIGKILL);
    /* The first process of a pid namespace cannot kill itself. */
    exit_now(128 + SIGKILL);
}

struct question {
    bool may_end;
    int answer;
};

static void ask_with_room(void *argument)
{
    struct question *question = argument;
    uint64_t mask = signal_mask_set(~signal_bit(LEDGER_CONTROL_SIGNAL));
    /* The claim keeps other threads from asking questions of their own. */
    if (scan_claim(true)) {
        question->answer = ledger_ask();
        if (question->may_end && question->answer > 0) {
            ledger.header->state = LEDGER_ENDED;
            exit_now(ledger_ask());
        }
        scan_give_up_claim();
    }
    signal_mask_set(mask);
}

static int ask(bool may_end)
{
    KEEP_ERRNO;
    struct question question = { may_end, -1 };
    if (runtime_owns_ledger() && !scan_is_mine())
        thread_call_with_room(ask_with_room, &question);
    return question.answer;
}

void ending_at_bad_call(void)
{
    ask(true);
}

int ending_await_supervisor(void)
{
    return ask(false);
}

static void look_for_abort(void *argument)
{
    struct interruption *signal = argument;
    struct origin origin;
    signal->is_abort = is_outside_abort(signal->context, &origin);
}

bool ending_is_abort(const ucontext_t *context)
{
    struct interruption signal = { .context = context };
    thread_call_with_room(look_for_abort, &signal);
    return signal.is_abort;
}
