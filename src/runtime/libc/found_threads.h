/* An injected runtime does not see threads start or end. It finds one at its first hook, and asks the kernel
 * whether one has ended. */
#pragma once

#include "runtime/libc/threads.h"

/* Fills in the stack of the calling thread, if libc's descriptor shows it. */
void found_thread_locate(struct thread *thread);
/* Sets `ended` where it is due. The newcomer, which may be NULL, has replaced any thread with its descriptor.
 * With one, the kernel is asked only now and then. Hold the tables' lock. */
void found_threads_notice_ends(const struct thread *newcomer);
bool found_threads_are_several(void);
/* The executable's share of threads_storage_size, where no loader tells that. */
size_t found_threads_storage_size(void);
