/* A signal makes many waits fail with EINTR, and the handler cannot tell which call it was. A preloaded
 * runtime knows that from its hooks. For an injected one, the sender of the control signal asks the kernel
 * just before, and sends the answer along as a mark. */
#pragma once

#include <stdint.h>

/* 0 unless the thread is waiting. `tasks` is a process's folder of that name in /proc. */
uintptr_t wait_mark_make(const char *tasks, int tid);
/* The number of the call, or -1 if the mark is not about one with this state. */
long wait_mark_read(uintptr_t mark, uintptr_t first_argument, uintptr_t stack_pointer, uintptr_t instruction);
