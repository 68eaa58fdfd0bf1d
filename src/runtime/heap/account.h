/* The bookkeeping of one allocation or free, inside a lane: the block goes into the map or out of it, the
 * row of its site counts it, and so does the peak.
 *
 * There are two ways for each. The fast one is inline here, and serves a thread's own blocks from a site that
 * has been seen often. The slow one serves all others, and is where the modes come in. */
#pragma once

#include "runtime/core/debug.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/heap/block_map.h"
#include "runtime/heap/modes.h"
#include "runtime/heap/probes.h"
#include "runtime/heap/sites.h"

HOT_INLINE void row_open_for_change(struct ledger_row *row)
{
    /* Pairs with the release in start_epoch(). */
    uint32_t epoch = (uint32_t)atomic_load_explicit(&gate.peak_epoch, memory_order_acquire);
    if (unlikely(row->epoch != epoch)) {
        row->live_at_peak = ledger_row_live(row);
        atomic_signal_fence(memory_order_seq_cst);
        row->epoch = epoch;
    }
}

HOT_INLINE void row_count_allocation(struct ledger_row *row, size_t size)
{
    row_open_for_change(row);
    row->allocations++;
    row->allocated += size;
}

HOT_INLINE void row_count_free(struct ledger_row *row, size_t size)
{
    row_open_for_change(row);
    row->frees++;
    row->freed += size;
}

HOT_INLINE void account_put(struct lane *lane, struct site site, uintptr_t address, size_t size)
{
    INVARIANT(lane->entered && !(address & block_map.misplaced_bits));
    if (unlikely(!block_map_put(address, size, site.label | lane->birth)))
        runtime_stop(TROUBLE_NO_MEMORY);
    lane->last_block = address;
    row_count_allocation(site.row, size);
}

void account_attentively(struct lane *lane, struct site site, uintptr_t address, size_t size);

HOT_INLINE bool account_needs_attention(const struct lane *lane, struct site site)
{
    return unlikely(site.row->allocations < lane->attention);
}

HOT_INLINE void account_plainly(struct lane *lane, struct site site, uintptr_t address, size_t size)
{
    PROBE(alloc, address, size);
    account_put(lane, site, address, size);
    peak_allocate(&lane->peak, size);
}

/* Whether the slot holds a live block of this lane, at this address, that `function` may free with no more
 * ado. */
HOT_INLINE bool account_is_plain(const struct lane *lane, uint64_t slot, enum ledger_function function,
                                 uintptr_t address)
{
    uint64_t expected = lane->ownership | slot_family_bits(function) | (address & SLOT_ADDRESS_BIT);
    return !(((slot ^ expected) & SLOT_OWNERSHIP_BITS) | (address & block_map.misplaced_bits));
}

HOT_INLINE void account_own_free(struct lane *lane, uint64_t slot, uintptr_t address, size_t size)
{
    struct ledger_row *row = ledger_row_at(slot_context(slot));
    INVARIANT(slot_state(slot) == SLOT_LIVE && slot_lane(slot) == lane->tag && lane->entered);
    PROBE(free, address, size);
    peak_free(&lane->peak, size);
    row_count_free(row, size);
    row->temporary += address == lane->last_block;
}

/* Takes any block out of the map, which must happen before the allocator can hand its address to another
 * thread. One of the next two follows. */
struct counted_block account_take(struct lane *lane, struct call call, enum ledger_function function,
                                  uintptr_t address);
/* Returns the row that counted it, or NULL. */
struct ledger_row *account_free(struct lane *lane, const struct counted_block *block);
COLD void account_put_back(struct lane *lane, const struct counted_block *block);

/* For the blocks of pools and devices, whose owners keep slot and note, and which are no part of the peak.
 * The first chooses the site, which the caller then counts the block in. */
struct site account_admit_outside(struct lane *lane, struct site site, uintptr_t address, size_t size,
                                  uint64_t *note);
struct ledger_row *account_free_outside(struct lane *lane, struct counted_block block);

/* The row in which this lane counts a free of the block, or NULL if the block is not this process's own. */
struct ledger_row *account_row_for_free(struct lane *lane, uint64_t slot);

/* Takes and credits a block. Returns whether the allocator is to free it now. */
bool account_release_slowly(struct lane *lane, struct call call, enum ledger_function function,
                            uintptr_t address);

/* Takes a small block that needs no care out of the map. Returns its slot, or 0 for any other. */
HOT_INLINE uint64_t account_take_plain(const struct lane *lane, enum ledger_function function,
                                       uintptr_t address)
{
    uint64_t *slot = block_map_small_slot(address);
    uint64_t value = likely(slot) ? *slot : 0;
    if (unlikely(!account_is_plain(lane, value, function, address)))
        return 0;
    *slot = value - SLOT_LIVE;
    return value ? value : (__builtin_unreachable(), 0);
}
