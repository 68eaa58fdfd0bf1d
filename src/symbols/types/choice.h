/* Picks a block's type among the leads of a clue (see clue.h).
 *
 * A lead must fit the sizes that the stack allocated, as one object or as an array. A wrong type misleads
 * more than a missing one, so if the sizes leave doubt, there is no answer. */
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
