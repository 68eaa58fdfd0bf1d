/* Cuts objects into stretches of even heat, any share of which gains in proportion. */
#pragma once

#include "analysis/heat/heat.h"

enum { PAGE = 4096 };

enum ranking { RANK_BY_STALLS, RANK_BY_MISSES, RANK_BY_ACCESSES };

struct segment {
    const struct hot_object *object;
    bool has_place; /* It is the bytes from `start` of one block or global, not some of a site's many blocks.
                     */
    uint64_t start;
    uint64_t unit, units;
    double worth;               /* In the ranking's terms. */
    double slices[HEAT_SLICES]; /* Stalls. */
};

struct segments {
    struct segment *items;
    size_t count, capacity;
};

/* Appends the object's, in order of `start`. Those with too few samples to trust are left out. */
void segments_add(struct segments *segments, const struct heat *heat, const struct hot_object *object,
                  uint64_t granularity, enum ranking ranking);
double segment_stall(const struct segment *segment);
