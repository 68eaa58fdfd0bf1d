/* Lets the sizes of the blocks choose among the leads of a clue. Doubt gives no answer. */
#pragma once

#include "symbols/types/clue.h"

struct choice {
    const struct lead *lead; /* NULL if the type is unknown. */
    bool is_array;
};

/* Every block had `least` bytes plus a multiple of `stride`. */
struct choice choice_make(const struct clue *clue, uint64_t least, uint64_t stride);
/* For blocks that start with the vtable pointer of `found`'s shape. No lead if the clue knows better. */
struct choice choice_with_vtable(const struct clue *clue, const struct lead *found, uint64_t least,
                                 uint64_t stride);
