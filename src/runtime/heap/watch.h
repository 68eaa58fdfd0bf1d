/* What is learnt of a block beyond the counts: sizes for the inference of types, a name that the program
 * gives it, and with --detail or --trace its size class, its lifetime and its events. None of it is on the
 * fast way. */
#pragma once

#include "runtime/heap/block_map.h"
#include "runtime/heap/sites.h"

/* Returns the site to count the block in. With --detail, `born` gets the time. */
struct site watch_allocation(struct lane *lane, struct site site, uintptr_t address, size_t size,
                             uint64_t *born);

struct block_ending {
    uint64_t born, time;
};

/* Call while the address is still the block's. */
struct block_ending watch_ending(const uint64_t *born);
void watch_free(struct lane *lane, uint64_t slot, uintptr_t address, size_t size, struct block_ending ending);

/* Moves a live block to a row of its own type. `caller` is in the code that knows the type. */
void watch_name_type(struct lane *lane, const struct block *block, const char *type, uintptr_t caller);
