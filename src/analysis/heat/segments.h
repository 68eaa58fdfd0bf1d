/* Cuts objects into segments, which are the items that a placement chooses among.
 *
 * An object may be hot in one part and cold in the rest. A segment is a stretch of it that is evenly hot,
 * divided into units of equal size. So putting half of a segment's units in fast memory is taken to save
 * half of its stalls. */
#pragma once

#include "analysis/heat/heat.h"

enum { PAGE = 4096 };

enum ranking { RANK_BY_STALLS, RANK_BY_MISSES, RANK_BY_ACCESSES };

struct segment {
    const struct hot_object *object;
    /* It is the bytes from `start` of one block or global, not some of a site's many blocks. */
    bool has_place;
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
