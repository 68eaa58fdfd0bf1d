/* Names a leak for a baseline, by a chain of functions: "xmalloc < make_name < load_user < main".
 * How long a new chain is depends on what the code does, which builds may differ in. So a leak takes the
 * chain of a listed entry that fits its stack, whatever its length. */
#pragma once

#include "analysis/code/own_code.h"
#include "base/arena.h"

struct leak;

/* Works with SCOPED(drop_chains). */
struct chains {
    struct own_code by_conduct, by_names;
    struct map listed; /* By the hash of a chain, and of each of its beginnings. */
    struct map names;  /* By frame. */
    struct arena arena;
    VECTOR(const struct stack_frame *) frames; /* Of the leak at hand. */
    size_t keeper; /* The frames from this position outwards never get the block. */
};

struct chains chains_start(struct recording *recording);
void chains_add_listed(struct chains *chains, const char *chain);
/* Returns what tells this place from others with the same chain, within one build. */
uint64_t chains_describe(struct chains *chains, const struct leak *leak, struct text *chain);
void drop_chains(struct chains *chains);
