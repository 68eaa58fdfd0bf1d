#include "runtime/scan/peak_graph.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/heap/block_map.h"
#include "runtime/scan/scan.h"

enum { GAIN_SHARE = 10 };

static _Atomic int64_t next_high;

/* The block is about to be freed, so it goes back into the map for the scan. */
static bool look_before_free(struct heap_call call, const struct counted_block *block,
                             const struct ledger_row *row)
{
    (void)row;
    int64_t heap = ledger.header->rough_heap + call.lane->peak.pending + (int64_t)block->size;
    uint64_t *slot = heap > next_high && block->is_in_heap ? block_map_slot(block->address) : NULL;
    if (!slot)
        return false;
    *slot = block->slot;
    if (scan_for_peak(call.call, block->address))
        next_high = heap + heap / GAIN_SHARE;
    *slot = slot_with_state(block->slot, SLOT_FREE);
    return false;
}

const struct block_mode peak_graph_mode = { .sees_all_frees = true, .hold = look_before_free };

void peak_graph_reset(void)
{
    next_high = 0;
}
