/* Sends each allocation and free to the supervisor, through a ring for each lane. */
#pragma once

#include "runtime/heap/lane.h"

/* Waits while the ring is full. */
void trace_event(struct lane *lane, struct ledger_event event);
/* Under the tables' lock: leaves the lane's ring for the next one. */
void trace_release(struct lane *lane);
void trace_reset(void);
