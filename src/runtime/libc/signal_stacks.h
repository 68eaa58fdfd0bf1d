/* The signal stack that the runtime gives each thread, and hides from the program. */
#pragma once

#include "runtime/libc/threads.h"

/* Under a limit on address space: only the main thread gets one, and a small one. Call it first. */
void signal_stacks_save_space(void);
/* For a runtime that will leave the process, since only a thread itself can give one up. */
void signal_stacks_forgo(void);

/* A thread without a signal stack gets one of ours, or a stack overflow could not be reported. */
void thread_use_signal_stack(void);
/* Calls the function on that stack, since the program's may have little to spare. */
void thread_call_with_room(void (*function)(void *), void *argument);
struct range thread_signal_stack(const struct thread *thread);
bool thread_is_own_signal_stack(const stack_t *stack);
bool thread_is_on_signal_stack(void);
