#include "runtime/python/shutdown.h"

#include "runtime/heap/block_map.h"
#include "runtime/heap/modes.h"
#include "runtime/python/interpreter.h"
#include "runtime/python/traits.h"

/* A larger block may have a page that the program has protected. */
enum { LARGEST_HOLDER = 4000, FURTHEST_OBJECT = 64 };

static const struct lane *watched;

static void excuse_object(uintptr_t pointer)
{
    struct block block;
    if (pointer % TRAIT_OFFSET_UNIT || pointer - block_map.lowest >= block_map.span ||
        !block_map_preceding(pointer, FURTHEST_OBJECT, &block))
        return;
    unsigned traits = python_traits(slot_context(*block.slot));
    if (traits & TRAIT_OBJECT && traits & TRAIT_ANSWERABLE &&
        pointer == block.start + python_object_offset(traits))
        *block.slot = slot_with_state(*block.slot, SLOT_IGNORED);
}

static void notice_free(struct lane *lane, struct counted_block *block)
{
    if (lane != watched || !block->is_in_heap || block->size > LARGEST_HOLDER ||
        python_traits(slot_context(block->slot)) || !python.object || !python.is_finalizing())
        return;
    for (size_t at = 0; at + sizeof at <= block->size; at += sizeof at)
        excuse_object(word_at(block->address + at));
}

void shutdown_watch_frees(struct lane *lane)
{
    static const struct block_mode mode = { .take = notice_free };
    if (!watched)
        modes_add(&mode);
    watched = lane;
    lane_free_slowly(lane);
}
