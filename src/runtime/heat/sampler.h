/* `run --heat`: notes where each thread is, and what its registers point into, at ticks of its CPU clock. */
#pragma once

#include "runtime/core/support.h"

#include <signal.h>

/* For each new ledger; it starts the calling thread's clock. */
void sampler_start(void);
void sampler_start_thread(void);
void sampler_stop_thread(void);
/* For good, in all threads. */
void sampler_stop(void);

/* Returns whether the control signal was a tick. */
bool sampler_take(const siginfo_t *info, ucontext_t *context);
