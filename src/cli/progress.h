/* Tells the user what `run` is waiting for. These are callbacks of the supervisor. */
#pragma once

#include "supervisor/supervisor.h"

/* A zeroed one has shown nothing. */
struct progress {
    bool line_open; /* A line on the terminal is being rewritten. */
    uint64_t shown; /* Stands for what was last shown. */
};

void progress_waiting(void *progress, const struct waiting_process *processes, size_t count);
void progress_update(void *progress, const char *activity, uint64_t elapsed);
/* Call before printing anything else. */
void progress_clear(struct progress *progress);
