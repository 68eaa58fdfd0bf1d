/* Tells from a line's samples whether its memory has grown, and how.
 *
 * It goes by the floor: at each moment, the least that the line held from then on. The floor ignores blocks
 * that come and go, never falls, and rises exactly when memory is gained for good. */
#pragma once

#include "analysis/profile/line_history.h"

enum trend_kind {
    TREND_NONE,
    TREND_GROWING, /* Steadily, or in bursts of which the next may be still to come. */
    TREND_STOPPED, /* It piled up, and has stayed. */
    TREND_TURNING, /* It filled up, and then replaced its blocks at a steady size, as a cache does. */
};

struct trend {
    enum trend_kind kind;
    uint64_t first, gained; /* The floor when the start-up was over, and how far it rose. */
    uint64_t from, until;   /* When it rose. */
    size_t steps;           /* Samples at which it rose. */
    size_t bursts;          /* Runs of steps, with pauses between them. */
};

/* The times are in order, and none is before `started`. */
struct trend trend_find(uint64_t started, const uint64_t *times, const struct line_level *levels,
                        size_t count);
