/* The hooks that differ when the runtime is injected. It can register nothing with libc, and a patch also
 * sees the calls that libc makes to itself. */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "freestanding/kernel.h"
#include "runtime/heap/lane.h"
#include "runtime/hooks/generated_code.h"
#include "runtime/hooks/operators.h"
#include "runtime/injected/injected.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/control_signal.h"
#include "runtime/libc/threads.h"
#include "runtime/loader/linking.h"
#include "runtime/process/ending.h"
#include "runtime/process/sandbox.h"
#include "runtime/unwind/cfi.h"

static struct {
    void (*prepare)(void), (*parent)(void), (*child)(void);
} fork_handlers;
static pid_t (*programs_fork)(void);

/* The state of the thread that has called exit. */
static struct origin exit_origin;
static _Atomic int exiting_thread;

int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void))
{
    fork_handlers.prepare = prepare;
    fork_handlers.parent = parent;
    fork_handlers.child = child;
    return 0;
}

static pid_t fork_with_handlers(void)
{
    fork_handlers.prepare();
    pid_t child = programs_fork();
    (child ? fork_handlers.parent : fork_handlers.child)();
    return child;
}

/* glibc takes the control signal with its first thread, and musl when it first cancels one. */
EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*start)(void *),
                          void *argument)
{
    if (runtime_is_tracking())
        lane_settle();
    int failure = NEXT(pthread_create)(id, attributes, start, argument);
    control_signal_listen();
    return failure;
}

EXPORT int pthread_cancel(pthread_t id)
{
    int failure = NEXT(pthread_cancel)(id);
    control_signal_listen();
    return failure;
}

EXPORT int pthread_join(pthread_t id, void **result)
{
    int failure = NEXT(pthread_join)(id, result);
    if (!failure)
        thread_was_joined(id);
    return failure;
}

static void observe_exit(struct arch_patched_call *call)
{
    KEEP_ERRNO;
    if (runtime_is_tracking() && runtime_owns_ledger() &&
        atomic_compare_exchange_strong(&exiting_thread, &(int){ 0 }, kernel_tid()))
        exit_origin = origin_of_caller(NULL, (uintptr_t)(call->record + 2));
}

/* The frames of exit lie over stale pointers. If there are more, they are those of a handler that it runs. */
EXPORT void _exit(int status)
{
    enum { FRAMES_OF_EXIT = 192 };
    struct call call = THIS_CALL;
    if (exiting_thread == kernel_tid() &&
        origin_stack_start(&exit_origin) - call.stack_pointer <= FRAMES_OF_EXIT)
        ending_by_exit_from(status, &exit_origin);
    ending_by_exit(status, call);
}

static void observe_abort(struct arch_patched_call *call)
{
    if (!runtime_owns_ledger() || !runtime_is_tracking())
        return;
    struct origin origin = origin_of_caller(NULL, (uintptr_t)(call->record + 2));
    ending_note_abort(&origin);
}

static void observe_prctl(struct arch_patched_call *call)
{
    sandbox_before_call(SYS_prctl, (long)call->arguments[0], (long)call->arguments[1],
                        (long)call->arguments[2]);
}

static void observe_system_call(struct arch_patched_call *call)
{
    const uintptr_t *arguments = call->arguments;
    if (arguments[0] == SYS_exit_group)
        ending_by_exit((int)arguments[1], (struct call){ call->record, (uintptr_t)(call->record + 2) });
    sandbox_before_call((long)arguments[0], (long)arguments[1], (long)arguments[2], (long)arguments[3]);
}

/* libgcc's struct dwarf_eh_bases. */
struct unwind_bases {
    uintptr_t text, data, function;
};

static const void *find_own_unwind_entry(uintptr_t instruction, struct unwind_bases *bases)
{
    extern const uint8_t __GNU_EH_FRAME_HDR[] __attribute__((visibility("hidden")));
    struct cfi_row row;
    if (!cfi_find(__GNU_EH_FRAME_HDR, instruction, &row))
        return NULL;
    *bases = (struct unwind_bases){ .function = row.function };
    return row.entry;
}

/* No loader knows us, so an exception could not otherwise pass a hook. */
static void observe_unwinder(struct arch_patched_call *call)
{
    if (linking_is_own(call->arguments[0]))
        call->target = find_own_unwind_entry;
}

entry_observer *injected_observer(const char *name)
{
    if (strcmp(name, "syscall") == 0)
        return observe_system_call;
    if (strcmp(name, "abort") == 0)
        return observe_abort;
    if (strcmp(name, "prctl") == 0)
        return observe_prctl;
    return strcmp(name, "_Unwind_Find_FDE") == 0 ? observe_unwinder : observe_exit;
}

static int set_limit(int resource, const struct rlimit *limit)
{
    return (int)syscall(SYS_prlimit64, 0, resource, limit, NULL);
}

void injected_hooks_prepare(void)
{
    linking_add_patched("syscall", syscall, NULL);
    linking_add_patched("setrlimit", set_limit, NULL);
}

void injected_hooks_finish(void)
{
    programs_fork = linking_patched("fork").address;
    linking_add_patched("fork", fork_with_handlers, NULL);
    for (size_t i = 0; i < OPERATOR_COUNT; i++) {
        operator_forms[i].next = linking_patched(ledger_function_symbol(FUNCTION_NEW + i)).address;
        operator_forms[i].service = SERVE_BY_MALLOC;
    }
    unwinder.next[REGISTER] = linking_patched("__register_frame").address;
    unwinder.next[DEREGISTER] = linking_patched("__deregister_frame").address;
    allocator.operators_are_mixed |= memloupe_injection.has_several_news;
}
