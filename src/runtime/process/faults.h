/* What the runtime makes of a fault. One on a guard page is reported, and the access is then let through.
 * Where the processor can run a single instruction, the page is closed again behind it, so that the next
 * wrong access is seen too. Any other fault is the program's, and if that dies of it, its stack is logged. */
#pragma once

#include "runtime/core/support.h"

#include <signal.h>
#include <ucontext.h>

/* Whether the runtime must see this signal before any handler of the program's. */
bool faults_need_signal(int number);

/* True if the signal was ours, and has been dealt with. `may_step` says that SIGTRAP will come to us. */
bool faults_handle(int number, siginfo_t *info, ucontext_t *context, bool (*may_step)(void));

/* The signal is about to kill the process. */
void faults_log_crash(int number, const siginfo_t *info, const ucontext_t *context);
