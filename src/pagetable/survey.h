/* Goes through all the tables: merges what they map into regions, and checks them on the way. */
#pragma once

#include "pagetable/descriptor.h"
#include "pagetable/mistakes.h"

enum { MOST_REGIONS = 1 << 20 };

struct region {
    uint64_t first, physical, size;
    struct attributes attributes;
};

/* A zeroed one is empty; use SCOPED(drop_vector). */
struct regions {
    struct region *items;
    size_t count, capacity;
};

/* Fails if the dump ends inside a table, or the map would have more than MOST_REGIONS. */
struct error *survey_tables(const struct machine *machine, struct regions *regions,
                            struct mistakes *mistakes);
