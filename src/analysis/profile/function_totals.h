/* The figures of all the stacks that pass through each function, as the filter --function adds them up.
 *
 * A stack counts once, however often a function recurs in it. The filter also takes a name without its scope,
 * so "insert" has a total of its own if both List::insert and Table::insert exist. */
#pragma once

#include "analysis/profile/flame.h"

struct function_total {
    const char *name;   /* It points into the tree's labels. */
    bool is_whole;      /* Some function has just this name, with no further scope. */
    uint32_t functions; /* How many different names end in it. */
    uint64_t metrics[METRIC_COUNT];
};

/* A vector. */
struct function_totals {
    struct function_total *items;
    size_t count, capacity;
};

/* For one tree the names are always the same, and in the same order, whatever the figures. Those must have
 * their allocators. */
struct function_totals function_totals_find(const struct call_tree *tree,
                                            const struct stack_figures *figures);
