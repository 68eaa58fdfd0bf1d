/* Reads a process's totals: its heap, the most that the heap has held, and its resident memory.
 *
 * Reading debug information can keep the supervisor busy for seconds. A second thread then reads every gauge
 * in its place, and the readings wait until they are asked for. That thread touches nothing else. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct gauge;

struct reading {
    uint64_t moment;       /* By ledger_now(). */
    int64_t heap, highest; /* As the runtime counts them; `highest` is since the reading before. */
    uint64_t resident;     /* 0 if the process is gone. */
};

struct readings {
    struct reading *items;
    size_t count, capacity;
};

/* The descriptor of the ledger stays the caller's. NULL if it cannot be mapped. */
struct gauge *gauge_open(int pid, int ledger);
void gauge_close(struct gauge *gauge);
/* The readings that wait, and with `afresh` a new one after them. The caller frees the items. */
struct readings gauge_take(struct gauge *gauge, bool afresh);

/* Without the thread, as when none can be started, the gauges are read only on request. */
void gauges_start_stand_in(void);
void gauges_stop_stand_in(void);
/* The thread stands in once the supervisor has been busy for a while. */
void gauges_set_busy(bool is_busy);
