/* Tells the pointers into the middle of a block that are as good as one to its start, and those that are
 * none. */
#pragma once

#include "runtime/heap/block_map.h"

enum hold { HOLD_NONE, HOLD_POSSIBLE, HOLD_FIRM };

/* `source` is where the pointer was found. It reads the block, and so may fault. */
enum hold interior_hold(const struct block *block, uintptr_t pointer, uintptr_t source);
