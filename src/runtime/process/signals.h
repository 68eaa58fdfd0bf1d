/* Catches the signals that would kill the process, so that it is scanned first, and hides that from the
 * program. */
#pragma once

#include "runtime/core/support.h"

#include <signal.h>

void signals_start(void);
/* The program has set a signal stack of its own. */
void signals_avoid_signal_stacks(void);
/* Puts the program's own actions in force. */
void signals_withdraw(void);

/* Whether the action of this signal may be one of ours. */
bool signal_is_intercepted(int number);
/* Turns an action that the kernel reports into the one that the program set. */
void signal_reveal(int number, struct sigaction *action);
/* Call after the program has set an action. Puts ours in its place, where one is needed. */
void signal_disguise(int number);

/* Raises a fatal signal that had to wait for realloc. */
void signal_raise_deferred(int *deferred);
