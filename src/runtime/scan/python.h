/* What the scan does differently for the blocks of Python's allocators.
 *
 * Python leaves many objects behind on purpose, and drops the pointers to them as it shuts down. So a block
 * of its own that no root reaches is taken for a root itself, unless it is certainly a leak: an object that
 * running code made, that still counts references, and that nothing points to; or a buffer that an extension
 * asked for. What such a block holds is left to be judged with it. */
#pragma once

#include "runtime/heap/block_map.h"
#include "runtime/python/traits.h"

/* What a pointer into a block amounts to. Any will do for a block of Python's, since an object does not start
 * where its block does. But the garbage collector's lists hold nothing, and for those this gives 0. */
HOT_INLINE uintptr_t python_pointer(const struct block *block, uintptr_t pointer)
{
    enum { LINKS = 16, LINK_FLAGS = 3 };
    unsigned traits = python_traits(slot_context(*block->slot));
    if (traits & TRAIT_LINKED &&
        pointer - (block->start + python_object_offset(traits) - LINKS) <= LINK_FLAGS)
        return 0;
    return traits ? block->start : pointer;
}

/* Once the roots have been followed. */
void python_mark_leftovers(void);
