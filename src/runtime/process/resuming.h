/* In an injected runtime: makes a wait go on that the control signal has ended. Only x86-64 has these. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Changes the context so that the call is made again. `mark` is as in launch/wait_mark.h. Returns whether the
 * kernel still knows how much of its time is left, which resuming_leave_handler must then preserve. */
bool resuming_prepare(ucontext_t *context, uintptr_t mark);
/* The last thing that the handler does. It may return. */
void resuming_leave_handler(ucontext_t *context);
