#include "runtime/libc/signal_stacks.h"

#include "arch/arch.h"
#include "freestanding/kernel.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"

enum {
    /* The program's own SA_ONSTACK handlers run on it too, where alone they would have the thread's stack. */
    SIGNAL_STACK_SIZE = 256 << 10,
    MAIN_SIGNAL_STACK_SIZE = 8 << 20,
};

static bool saves_space, are_forgone;

void signal_stacks_forgo(void)
{
    are_forgone = true;
}

void signal_stacks_save_space(void)
{
    saves_space = true;
}

static size_t signal_stack_size(const struct thread *thread)
{
    return thread->is_main && !saves_space ? MAIN_SIGNAL_STACK_SIZE : SIGNAL_STACK_SIZE;
}

static void install_signal_stack(void)
{
    stack_t stack = { .ss_sp = this_thread->signal_stack, .ss_size = signal_stack_size(this_thread) };
    if (stack.ss_sp)
        syscall(SYS_sigaltstack, &stack, NULL);
}

void thread_use_signal_stack(void)
{
    stack_t stack;
    if (!this_thread || are_forgone || (saves_space && !this_thread->is_main) ||
        syscall(SYS_sigaltstack, NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
        return;
    if (!this_thread->signal_stack)
        this_thread->signal_stack = pages_take(signal_stack_size(this_thread));
    install_signal_stack();
}

struct moved_call {
    void (*function)(void *);
    void *argument;
    uint64_t mask;
};

/* The kernel would start a further handler at the top of the program's stack, over the frames that are there.
 */
static void make_moved_call(void *argument)
{
    const struct moved_call *call = argument;
    install_signal_stack();
    signal_mask_set(call->mask);
    call->function(call->argument);
    signal_mask_set(UINT64_MAX);
}

void thread_call_with_room(void (*function)(void *), void *argument)
{
    struct range own = thread_signal_stack(this_thread);
    stack_t programs;
    if (!own.start || range_has(own, (uintptr_t)__builtin_frame_address(0)) ||
        syscall(SYS_sigaltstack, NULL, &programs) != 0 ||
        (thread_is_own_signal_stack(&programs) && (programs.ss_flags & SS_ONSTACK))) {
        function(argument);
        return;
    }
    struct moved_call call = { function, argument, signal_mask_set(UINT64_MAX) };
    this_thread->displaced_signal_stack = programs.ss_sp;
    arch_call_on_stack(&call, make_moved_call, (void *)own.end);
    this_thread->displaced_signal_stack = NULL;
    programs.ss_flags &= ~SS_ONSTACK;
    syscall(SYS_sigaltstack, &programs, NULL);
    signal_mask_set(call.mask);
}

struct range thread_signal_stack(const struct thread *thread)
{
    uintptr_t start = thread ? (uintptr_t)thread->signal_stack : 0;
    return (struct range){ start, start ? start + signal_stack_size(thread) : 0 };
}

bool thread_is_own_signal_stack(const stack_t *stack)
{
    return range_has(thread_signal_stack(this_thread), (uintptr_t)stack->ss_sp);
}

bool thread_is_on_signal_stack(void)
{
    stack_t stack;
    return syscall(SYS_sigaltstack, NULL, &stack) == 0 && (stack.ss_flags & SS_ONSTACK);
}
