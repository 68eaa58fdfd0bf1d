/* Regroups a placement, which chooses segments, by the objects that those segments are parts of. */
#pragma once

#include "analysis/heat/placement.h"

struct chosen_part {
    uint64_t start, end;
};

struct chosen_object {
    const struct hot_object *object;
    uint64_t bytes;
    double stall;
    bool is_whole;
    VECTOR(struct chosen_part) parts; /* If it is one block or global, and not whole. */
};

/* Works with SCOPED(drop_chosen_objects). */
struct chosen_objects {
    struct chosen_object *items;
    size_t count, capacity;
};

struct chosen_objects chosen_objects_of(const struct segments *segments, const struct placement *plan);
void drop_chosen_objects(struct chosen_objects *chosen);
