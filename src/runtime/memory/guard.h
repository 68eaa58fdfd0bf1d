/* Lets the scanning thread survive what it runs into: guard pages, truncated files, a lock that a parked
 * thread holds. The program's own fault handlers are set aside meanwhile. */
#pragma once

#include "runtime/core/support.h"

void guard_install(void);
void guard_remove(void);

/* False if the function faulted, at the address left in `fault` unless that is NULL. Calls may nest. */
bool guard_call(void (*function)(void *), void *argument, uintptr_t *fault);
/* The same, and also false if the function takes longer than a second. */
bool guard_call_briefly(void (*function)(void *), void *argument);

bool guard_copy(void *to, uintptr_t from, size_t size);

/* While the program's threads run, its fault handlers must stay. Between these two calls, the calling
 * thread's guard_copy reads through the kernel instead. False if that cannot be done. */
bool guard_begin_gently(void);
void guard_end_gently(void);
