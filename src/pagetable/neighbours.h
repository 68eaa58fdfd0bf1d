/* Searches the memory near a pointer that leads to no table, for the table that was meant. */
#pragma once

#include "base/map.h"
#include "pagetable/regime.h"

/* A zeroed one has yet to search. Works with SCOPED(drop_neighbours). */
struct neighbours {
    VECTOR(uint64_t) tables; /* Granules whose contents look like a table, in order. */
    struct map pointed_to;   /* By those, or by a TTBR. */
    struct map parents;      /* Those of them that point to others. */
    bool has_searched;
};

/* The pointer is `base` plus 64 times an index, and the table `base` plus 8 times it; or the other way round.
 */
struct scaled_offset {
    uint64_t table, base;
};

bool looks_like_table(const uint64_t *entries, size_t count);

/* Does nothing the second time: tables lie together. */
void neighbours_search(struct neighbours *neighbours, const struct machine *machine, const struct half *half);
/* False unless a table fits that nothing points to. */
bool neighbours_explain(const struct neighbours *neighbours, uint64_t pointer, bool is_root,
                        struct scaled_offset *found);
void drop_neighbours(struct neighbours *neighbours);
