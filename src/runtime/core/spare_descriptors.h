/* Runs code that needs a few descriptors in a process that has none left, or none to lend. */
#pragma once

/* Calls the function, which returns nonzero on success, with the soft limit raised. If that does not help,
 * calls it on a short-lived thread that has a table of descriptors to itself, so the program's stay as they
 * are. Only for a process that has one thread, as after a fork or an exec. */
void spare_descriptors_call(int (*function)(void *), void *argument);

/* Always calls it on such a thread, or not at all if none can be started. For when the program's threads run:
 * they may count on the lowest free number, or replace one of ours with dup2. Only inside call_with_tables.
 */
void spare_descriptors_call_apart(int (*function)(void *), void *argument);
