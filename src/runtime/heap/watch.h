/* What is learnt of a block beyond the counts: sizes for the inference of types, a name that the program
 * gives it, and with --detail or --trace its size class, its lifetime and its events. None of it is on the
 * fast way. */
#pragma once

#include "runtime/heap/block_map.h"
#include "runtime/heap/sites.h"

/* Returns the site to count the block in. With --detail, `born` gets the time. */
struct site watch_allocation(struct lane *lane, struct site site, uintptr_t address, size_t size,
                             uint64_t *born);

/* Call while the address is still the block's, so that the trace has the free before the address's next use.
 * Returns the time of birth, with --detail. */
uint64_t watch_release(struct lane *lane, const struct block *block, const uint64_t *born);
/* Takes that back, after a realloc that failed. */
void watch_revive(struct lane *lane, const struct block *block);
void watch_count_lifetime(struct lane *lane, const struct block *block, uint64_t born);

/* Moves a live block to a row of its own type. `caller` is in the code that knows the type. */
void watch_name_type(struct lane *lane, const struct block *block, const char *type, uintptr_t caller);
