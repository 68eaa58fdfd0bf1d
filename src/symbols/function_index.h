/* Finds the DWARF entry that defines a function, by its symbol, whether or not the entry still has code.
 * Units are indexed one by one, only as far as a question needs. Use it under mapping_guard_begin(). */
#pragma once

#include "base/map.h"
#include "symbols/debug_info.h"

/* A zeroed one is empty. */
struct function_index {
    VECTOR(struct debug_function) functions;
    struct map by_name; /* From 1. */
    struct map indexed_units;
    size_t next_unit, entries_seen;
};

/* The unit `near` is searched first. The result's entry is none if nothing was found. */
struct debug_function function_index_find(struct function_index *index, struct debug_info *info,
                                          const char *symbol, size_t near);
/* Whether a search has given up before the last unit. */
bool function_index_is_partial(const struct function_index *index);
void function_index_clear(struct function_index *index);
