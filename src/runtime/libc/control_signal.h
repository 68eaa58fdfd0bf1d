/* The signal by which the runtime reaches a thread: glibc's own SIGSETXID, which a program can neither block
 * nor wait for through libc. Our handler stands in front of glibc's, and passes on what is meant for that. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

/* Returns whether the signal was the runtime's. */
typedef bool control_handler(const siginfo_t *info, ucontext_t *context);

void control_signal_start(control_handler *handler);
/* Puts the handler back in front, since glibc installs its own with the first thread. */
void control_signal_listen(void);
/* Puts libc's action back for good. */
void control_signal_stop(void);
