/* The hooks are the functions that the program calls in place of its libraries'. Each does a little for the
 * runtime and forwards the call; install/ says how they get there. This is what several of them share. */
#pragma once

#include "runtime/core/support.h"

/* Call before a signal is sent through a pidfd. */
void hooks_announce_kill_by_descriptor(int descriptor, int number);

/* For libc's `syscall`, so that a scan does not disturb the waits that programs commonly make through it. */
bool hooks_system_call_may_wait(long number);
long hooks_wait_in_system_call(void *next, long number, long a, long b, long c, long d, long e, long f);

/* In the build for sampling, sampled.c exports the busiest hooks, and has these behind them. */
#ifdef MEMLOUPE_SAMPLING
#define FRONTED(symbol) __asm__("tracked_" symbol)
#define FRONTED_EXPORT
#else
#define FRONTED(symbol) __asm__(symbol)
#define FRONTED_EXPORT EXPORT
#endif
