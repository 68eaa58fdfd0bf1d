/* Chooses what to put in fast memory, for the whole run or for its phases. */
#pragma once

#include "analysis/heat/segments.h"

/* Works with SCOPED(drop_placement). */
struct placement {
    unsigned from, to; /* Slices. */
    uint64_t *units;   /* For each segment, how many of its first. */
    uint64_t bytes;
    double stall; /* Of those slices, that goes to fast memory. */
};

struct placement placement_choose(const struct segments *segments, uint64_t budget, unsigned from,
                                  unsigned to);
void drop_placement(struct placement *placement);

/* Works with SCOPED(drop_phase_plans). */
struct phase_plans {
    struct placement *items;
    size_t count, capacity;
    double stall;
    uint64_t bytes_copied; /* In and out, at all the changes. */
};

/* Divides the run where that gains clearly, copying aside. There is at least one. */
struct phase_plans phase_plans_find(const struct segments *segments, uint64_t budget);
void drop_phase_plans(struct phase_plans *plans);
