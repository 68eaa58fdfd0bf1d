/* The tree of owners the other way round: which variables and members hold the blocks of a line or a stack.
 */
#pragma once

#include "analysis/leaks/leaks.h"
#include "analysis/owners/owners.h"

struct holding {
    const struct owner *owner;
    uint64_t bytes;
};

/* Works with SCOPED(drop_holdings). It lasts as long as its index. */
struct holdings {
    VECTOR(struct holding) held; /* Largest first. */
    uint64_t held_bytes, lost_bytes;
};

/* Set `query`, and zero the rest. Works with SCOPED(drop_holder_index). */
struct holder_index {
    struct owner_query query;
    struct map scans; /* The struct indexed_scan of each. */
};

/* Adds the blocks of a stack's line to what is there. False if the scan has no tree. */
bool holdings_add_line(struct holdings *holdings, struct holder_index *index, uint32_t scan, uint32_t stack);
/* The same for the blocks of a row that is not lost. */
void holdings_add_leak(struct holdings *holdings, struct holder_index *index, const struct leak *leak);
/* The path that holds most; without a tree, `scanned`, which is where some chain of pointers starts. */
const char *holdings_main_path(const struct holdings *holdings, const char *scanned);
/* Where that path starts. It is `scanned`, such as "cache+16", unless that is in another variable. */
const char *holdings_root(const struct holdings *holdings, const char *scanned, struct arena *arena);
const struct owner_list *holder_index_list(struct holder_index *index, uint32_t scan);
void drop_holdings(struct holdings *holdings);
void drop_holder_index(struct holder_index *index);
