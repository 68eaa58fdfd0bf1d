/* --trace: sends each allocation and free to the supervisor, through a ring in the ledger for each lane. A
 * thread waits when its ring is full, so no event is lost. */
#pragma once

#include "runtime/heap/modes.h"

INTERNAL const struct block_mode trace_mode;

/* The lane's thread is gone, so another may have its ring. */
void trace_release(struct lane *lane);
void trace_reset(void);
