/* A pointer into the middle of a block may be an accident, and so makes the block only possibly lost. But
 * many common layouts point there on purpose, and can be recognised by the words around the pointer and its
 * target. Those are as good as a pointer to the start. The allocator's own pointers to a neighbouring chunk
 * count for nothing. */
#pragma once

#include "runtime/heap/block_map.h"

enum hold { HOLD_NONE, HOLD_POSSIBLE, HOLD_FIRM };

/* `source` is where the pointer was found. It reads the block, and so may fault. */
enum hold interior_hold(const struct block *block, uintptr_t pointer, uintptr_t source);
