/* Decides which site of an old build became which site of a new one.
 *
 * Addresses and line numbers change with every edit, so a site is described by what tends to last: its
 * function, its file, what it calls, its type and its figures. Two sites of one function are partners when
 * these traits tell them from the others. A site without a partner is new, or has gone. */
#pragma once

#include "analysis/profile/top.h"

struct diff_site {
    const char *name;
    const struct stack_frame *frame;
    uint64_t function, file, callee, type; /* Hashes of names. */
    uint32_t line;
    bool is_same_build; /* The other recording has this very module. */
    uint64_t metrics[METRIC_COUNT];
    const struct diff_site *partner;
    /* Of all the sites of its function: their figures in any order, and their callees and types in order. */
    uint64_t function_figures, function_shape;
};

struct diff_sites {
    struct diff_site *items;
    size_t count, capacity;
};

/* Reorders both, and sets `partner` where there is one. */
void diff_match(struct diff_sites *old, struct diff_sites *new);
