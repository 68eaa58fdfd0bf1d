/* Replaces the exit status of a program that may end where the runtime cannot do so. Only a parent can, and a
 * parent takes the pid that the caller knows, which pg_ctl and its like compare with the program's. So there
 * is one only for a program that shows a need. */
#pragma once

#include <stdbool.h>

struct error;

struct overrule_needs {
    bool follows_exec, needs_scan;
};

bool overrule_is_needed(const char *path, char *const *command, struct overrule_needs needs);

/* Forks, and returns only in the child, or with an error. The parent passes signals on and ends as the child
 * does, except that it exits with the status given to overrule_conclude(). `channel` is close-on-exec. */
struct error *overrule_begin(int *channel);
/* A negative status leaves the program's own. Closes the channel; does nothing if that is -1. */
void overrule_conclude(int *channel, int status);
