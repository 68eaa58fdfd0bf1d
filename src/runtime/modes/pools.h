/* Blocks of the program's own pools, as it describes them through memloupe.h. They lie inside other memory
 * and have any alignment, so they stay out of the block map, and out of the heap's total. */
#pragma once

#include "runtime/heap/block_map.h"
#include "runtime/heap/lane.h"

void pool_allocate(struct lane *lane, struct call call, uintptr_t pool, uintptr_t address, size_t size);
void pool_free(struct lane *lane, struct call call, uintptr_t pool, uintptr_t address);
void pool_free_all(struct lane *lane, uintptr_t pool);
/* Marks the block that covers the address as no leak, if there is one. */
bool pools_ignore(uintptr_t address);

/* For the scan, while other threads are parked. In no order. */
void pools_each(void (*visit)(const struct block *, void *), void *context);
/* For a forked child. */
void pools_reset(void);
/* False if no pool has a block that starts there. */
bool pools_name_type(struct lane *lane, uintptr_t address, const char *type, uintptr_t caller);
