/* The members of a type that an object's samples fell on. */
#pragma once

#include "analysis/heat/heat.h"

struct hot_field {
    const char *name;
    uint64_t start, end;
    double weight;
};

struct hot_fields {
    struct hot_field *items;
    size_t count, capacity;
};

/* The hottest first; none if the layout or the offsets are not known. The names are kept in the heat's arena.
 */
struct hot_fields fields_find(struct heat *heat, struct recording *recording,
                              const struct hot_object *object);
