/* Stops the other threads for a scan. Each is sent the control signal, and waits in the handler, where its
 * registers are known, until the scan lets it go. */
#pragma once

#include "runtime/scan/origin.h"

struct parked_thread {
    struct parked_thread *next;
    int tid;
    struct origin origin;
};

/* From the control signal's handler: waits here if a scan wants that. Returns whether one did. */
bool parking_serve(const ucontext_t *context);

/* Returns how many threads could not be stopped. It may be called again, to catch those that were missed. */
size_t parking_stop_others(void);
const struct parked_thread *parking_list(void);
void parking_release(void);
void parking_reset(void);
