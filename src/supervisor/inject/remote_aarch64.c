/* For a processor on which nothing is injected. Only the first of these is ever called. */
#include <errno.h>

#include "base/error.h"
#include "supervisor/inject/remote.h"

bool remote_is_supported(void)
{
    return false;
}

struct error *remote_begin(struct remote *remote, struct tracee *tracee, uint64_t code)
{
    (void)remote, (void)tracee, (void)code;
    return error_errno(ENOSYS, "cannot borrow a thread");
}

void remote_end(struct remote *remote)
{
    (void)remote;
}

long remote_system_call(struct remote *remote, long number, const uint64_t arguments[6])
{
    (void)remote, (void)number, (void)arguments;
    return -ENOSYS;
}

struct error *remote_run(struct remote *remote, uint64_t entry, uint64_t start, uint64_t end, uint64_t signal)
{
    (void)start, (void)end, (void)signal;
    return remote_begin(remote, NULL, entry);
}

uint64_t thread_instruction(const struct tracee_thread *thread)
{
    return thread->registers.pc;
}

uint64_t thread_stack_pointer(const struct tracee_thread *thread)
{
    return thread->registers.sp;
}

void thread_move(struct tracee_thread *thread, uint64_t instruction)
{
    thread->registers.pc = instruction;
    tracee_set_registers(thread->tid, &thread->registers);
}

bool thread_is_idle(const struct tracee_thread *thread)
{
    (void)thread;
    return false;
}

struct error *remote_run_to_start(struct tracee *tracee, uint64_t entry)
{
    return remote_begin(NULL, tracee, entry);
}
