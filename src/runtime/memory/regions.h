/* The memory that the program has taken from the kernel itself, and the stacks that took it. */
#pragma once

#include "ledger/functions.h"
#include "runtime/heap/lane.h"

struct mapped_region {
    struct range range;
    uint32_t context;
    uint32_t totals_row; /* Counts the site's calls and their bytes. */
    bool is_break;
};

/* Replaces whatever was known of the range. */
void regions_add(struct call call, enum ledger_function function, struct range range);
void regions_remove(struct range range);

/* The context of the call that mapped the address, or 0. Hold the tables' lock. */
uint32_t regions_context_at(uintptr_t address);
/* NULL if there is none. Hold the tables' lock. */
const struct mapped_region *regions_find(uintptr_t address);
/* The next region down, or with NULL the highest. Hold the tables' lock. */
const struct mapped_region *regions_below(const struct mapped_region *region);
