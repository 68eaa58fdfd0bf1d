/* How the runtime comes up. All that it needs to know is a configuration, so that it does not matter how it
 * got into the process; life/preload.c makes one for a program that was started with it. */
#pragma once

#include "runtime/core/state.h"

struct runtime_config {
    struct session session; /* Without `libraries`, the hooks only forward. */
    char *const *arguments;
    char **environment;
};

/* Once in each process image, before the program has a second thread. */
void runtime_start(const struct runtime_config *config);

/* Has libc tell us of each fork. */
void forks_start(void);
/* In a child whose fork libc did not announce. */
void forks_restart_unannounced(void);
