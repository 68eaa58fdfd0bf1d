/* The state of a thread at the moment that the scan judges. */
#pragma once

#include "arch/arch.h"
#include "runtime/core/support.h"

struct origin {
    struct registers registers;
    struct range vectors; /* Saved vector registers. */
    void *signal_stack;   /* As the kernel has it. */
    bool interrupted;     /* So the red zone is live. */
};

struct origin origin_of_context(const ucontext_t *context);

/* The calling thread as it was when it called `function`, or else the hook whose caller had this stack
 * pointer. The frames below, ours and libc's, lie over stale pointers that would hide leaks. */
struct origin origin_of_caller(const void *function, uintptr_t stack_pointer);

/* The same for an interrupted thread, if it was inside `function`, but not in a handler that runs above that:
 * a handler's frames are the program's. */
bool origin_outside(const ucontext_t *context, const void *function, struct origin *origin);

/* Whether a thread that is within its own stack runs on a local array there, as a signal handler or a
 * coroutine. There are then live frames below its stack pointer. Only the scanning thread may ask. */
bool origin_is_on_inner_stack(const struct origin *origin);

static inline uintptr_t origin_stack_start(const struct origin *origin)
{
    return origin->registers.value[ARCH_STACK_POINTER] - (origin->interrupted ? ARCH_RED_ZONE : 0);
}

frame_finder origin_after_returns;
