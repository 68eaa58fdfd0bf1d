/* What interrupts a thread while it computes: a perf event, or where that is refused, a timer on its CPU
 * clock. Neither ticks while the thread waits, keeps a descriptor, or outlives an exec. */
#pragma once

#include "runtime/libc/threads.h"

#include <signal.h>

/* For the calling thread. It replaces what was running. */
void clock_start(struct thread_clock *clock, uint64_t period);
void clock_stop(struct thread_clock *clock);

bool clock_sent(const siginfo_t *info);
/* A perf event stops after some thousand ticks, or a thread that blocks the signal would fill the queue. */
bool clock_has_run_out(const siginfo_t *info);
/* How many periods a tick stands for. */
unsigned clock_periods(const siginfo_t *info);

/* Calls back for the slow loads that the processor has noted since the last call. */
void clock_each_address(struct thread_clock *clock, void (*visit)(uintptr_t address, uint64_t latency));
