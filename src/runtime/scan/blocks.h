/* Finds the live block that an address points into, during a scan. */
#pragma once

#include "runtime/core/list.h"
#include "runtime/heap/block_map.h"

/* Until blocks_close, the heap's blocks are only those of the first list. Addresses inside those of the
 * second are found too. Both are sorted, and stay the caller's. */
void blocks_narrow_to(const struct list *visited, const struct list *known);

/* Indexes the heap and the pools, and visits each block on the way. False if memory ran out. */
bool blocks_open(void (*visit)(const struct block *, void *));
void blocks_close(void);

/* Heap blocks in order of address, and then those of pools and devices. */
void blocks_each(void (*visit)(const struct block *, void *));

bool blocks_find_inside(uintptr_t address, struct block *block);

/* A heap block. The address just past its end counts only for a block of no size. */
HOT_INLINE bool blocks_find(uintptr_t address, struct block *block)
{
    return block_map_find(address, block) || blocks_find_inside(address, block);
}

/* The blocks of pools, sorted. */
const struct list *blocks_of_pools(void);
bool blocks_find_in_pool(uintptr_t address, struct block *block);
