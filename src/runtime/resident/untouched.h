/* Notices huge blocks that are freed with most of their pages never used. */
#pragma once

#include "runtime/heap/block_map.h"
#include "runtime/heap/modes.h"

/* Call before the allocator has the block back. It looks at the first few from each site. */
COLD void untouched_note_free(uintptr_t address, size_t size, uint64_t slot);
void untouched_tally(void);

/* Makes that call on the slow way. */
INTERNAL const struct block_mode untouched_mode;

HOT_INLINE size_t size_of_freed(uintptr_t address, uint64_t slot)
{
    size_t size = block_map_size(address, slot);
    if (unlikely(slot >> SLOT_SIZE_SHIFT == SLOT_HUGE))
        untouched_note_free(address, size, slot);
    return size;
}
