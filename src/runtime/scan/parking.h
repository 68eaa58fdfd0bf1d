/* Stops the other threads for a scan, with a signal that programs can neither block nor wait for through
 * libc. The same signal brings the supervisor's requests. */
#pragma once

#include "runtime/scan/origin.h"

struct parked_thread {
    struct parked_thread *next;
    int tid;
    struct origin origin;
};

/* Call before the program can have started a thread. */
void parking_start(void);
bool parking_found_emulator(void);
bool parking_leader_has_ended(void);
/* Installs the handler, in front of glibc's own. */
void parking_listen(void);

/* Returns how many threads could not be stopped. It may be called again, to catch those that were missed. */
size_t parking_stop_others(void);
const struct parked_thread *parking_list(void);
void parking_release(void);
void parking_reset(void);
