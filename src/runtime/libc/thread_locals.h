/* Where each thread has the thread-local variables of each module. glibc describes the way there for
 * debuggers, in symbols that start with _thread_db. */
#pragma once

#include "runtime/core/list.h"

struct thread_local_area {
    struct range range;
    uintptr_t in_module; /* Some address of the module. */
};

/* Fills the list, sorted; it stays empty if libc does not tell. The other threads must be parked. `copy`
 * reads memory that may be gone. */
void thread_locals_list(struct list *areas, bool (*copy)(void *to, uintptr_t from, size_t size));
