/* What /proc says about another process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In bytes; 0 if it is not known. */
uint64_t proc_resident(int pid);
/* False once all its threads have ended, reaped or not. */
bool proc_is_alive(int pid);
/* A descriptor that is readable once it has ended, or -1: before Linux 5.3, or if it is gone already. */
int proc_open_exit_descriptor(int pid);
/* A set of signals from its status, such as "SigCgt". */
uint64_t proc_signal_set(int pid, const char *name);
/* The address of the supervisor that records it. Returns 0, ENOENT if there is none, or another errno. */
int proc_find_supervisor(int pid, uint64_t *address);

/* For a descriptor that we can do without. Closes it and returns -1 if half of ours are in use, since a
 * ledger that arrives when none is free is lost. */
int proc_keep_if_spare(int descriptor);
