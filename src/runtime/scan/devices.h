/* Device blocks and handles, during a scan. They are marked like heap blocks, but their memory is not ours to
 * read, so a `struct block` that stands for one has a `start` of 0. */
#pragma once

#include "runtime/heap/block_map.h"

/* False if memory ran out. */
bool devices_open(void);
void devices_close(void);
bool devices_exist(void);
void devices_each(void (*visit)(const struct block *, void *));

/* Calls back for the blocks that a word holds, unless the word is in a vendor's memory: drivers keep lists of
 * all that is live. `root` is as for mark_add_root. */
void devices_find(uintptr_t pointer, uintptr_t source, uintptr_t root,
                  void (*visit)(const struct block *, uintptr_t source));
/* What is to be read in its place: pinned memory, or the handle of the object that it is a view of. */
struct range devices_contents(const struct block *block);
/* Calls back with the memory of each pinned block. It is read as a block's is, and so is no root. */
void devices_each_pinned(void (*visit)(struct range));
