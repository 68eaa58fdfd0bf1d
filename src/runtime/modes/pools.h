/* Blocks of the program's own pools, as it describes them through memloupe.h or Valgrind's requests. They lie
 * inside other memory and have any alignment, so they stay out of the block map, and out of the heap's total.
 */
#pragma once

#include "runtime/heap/block_map.h"
#include "runtime/heap/lane.h"

/* For the blocks that a program describes without naming a pool. */
#define POOL_OF_LOOSE_BLOCKS UINTPTR_MAX

/* A pool also comes to exist with its first block, and ceases to when all are freed at once. With
 * `frees_contents`, the loose blocks inside one of its blocks go when that does. */
void pool_create(uintptr_t pool, bool frees_contents);
bool pool_exists(uintptr_t pool);
bool pool_has_block(uintptr_t pool, uintptr_t address);
void pool_rename(uintptr_t pool, uintptr_t name);
/* Frees the blocks outside the range, and cuts those that reach out of it. */
void pool_trim(struct lane *lane, uintptr_t pool, struct range kept);
void pool_move_block(struct lane *lane, struct call call, uintptr_t pool, uintptr_t address,
                     struct range place);
void pool_allocate(struct lane *lane, struct call call, enum ledger_function function, uintptr_t pool,
                   uintptr_t address, size_t size);
void pool_free(struct lane *lane, struct call call, uintptr_t pool, uintptr_t address);
void pool_free_all(struct lane *lane, uintptr_t pool);
/* Frees the block that starts there, in whichever pool, and says what it was. False if there is none. */
bool pools_release(struct lane *lane, uintptr_t address, uintptr_t *pool, size_t *size);

/* Marks the block that covers the address as no leak, if there is one. */
bool pools_ignore(uintptr_t address);

/* For the scan, while other threads are parked. In no order. */
void pools_each(void (*visit)(const struct block *, void *), void *context);
/* For a forked child. */
void pools_reset(void);
/* False if no pool has a block that starts there. */
bool pools_name_type(struct lane *lane, uintptr_t address, const char *type, uintptr_t caller);
