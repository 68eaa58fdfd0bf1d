#include "runtime/heap/account.h"

#include "runtime/heap/variants.h"
#include "runtime/loader/loads.h"

void account_attentively(struct lane *lane, struct site site, uintptr_t address, size_t size)
{
    PROBE(alloc, address, size);
    struct counted_block block = { address, size, .weight = { 1, size }, .is_in_heap = true };
    struct ledger_row *base = site.row;
    if (unlikely(modes.see_all_allocations) && !modes_admit(lane, &site, &block))
        return;
    variant_note_size(base, size);
    account_put(lane, site, address, size);
    site.row->allocations += block.weight.blocks - 1;
    site.row->allocated += block.weight.bytes - size;
    uint64_t *slot = modes.keep_notes ? block_map_slot(address) : NULL;
    if (slot)
        slot[block_map.notes] = block.note;
    if (!lane->paused)
        peak_allocate(&lane->peak, block.weight.bytes);
}

struct site account_admit_outside(struct lane *lane, struct site site, uintptr_t address, size_t size,
                                  uint64_t *note)
{
    struct counted_block block = { address, size, .weight = { 1, size } };
    variant_note_size(site.row, size);
    modes_admit(lane, &site, &block);
    *note = block.note;
    return site;
}

struct counted_block account_take(struct lane *lane, struct call call, enum ledger_function function,
                                  uintptr_t address)
{
    uint64_t *slot = block_map_slot(address);
    uint64_t value = slot ? *slot : 0;
    struct counted_block block = { address, .is_in_heap = true };
    if (unlikely(!slot_is_live(value) || !block_map_starts_at(value, address))) {
        MODES_CALL(misuse, (struct heap_call){ lane, call, function }, &block);
        return block;
    }
    block.slot = value;
    block.size = block_map_size(address, value);
    block.note = modes.keep_notes ? slot[block_map.notes] : 0;
    block.weight = (struct weight){ 1, block.size };
    *slot = slot_with_state(value, SLOT_FREE);
    MODES_CALL(take, lane, &block);
    if (unlikely(slot_family(value) != function_family(function)))
        MODES_CALL(misuse, (struct heap_call){ lane, call, function }, &block);
    if (unlikely(value & SLOT_KEPT))
        loads_notice_free(address);
    return block;
}

void account_put_back(struct lane *lane, const struct counted_block *block)
{
    block_map_put(block->address, block->size, block->slot % ((uint64_t)1 << SLOT_SIZE_SHIFT));
    MODES_CALL(put_back, lane, block);
}

struct ledger_row *account_row_for_free(struct lane *lane, uint64_t slot)
{
    uint32_t context = slot_context(slot);
    if (!context || context < ledger.first_context)
        return NULL;
    return lane->tag && slot_lane(slot) == lane->tag ? ledger_row_at(context) : site_debit_row(lane, context);
}

struct ledger_row *account_free(struct lane *lane, const struct counted_block *block)
{
    struct ledger_row *row = account_row_for_free(lane, block->slot);
    if (row) {
        PROBE(free, block->address, block->size);
        if (window_counts(block->slot))
            peak_free(&lane->peak, block->weight.bytes);
        row_count_free(row, block->weight.bytes);
        row->frees += block->weight.blocks - 1;
        row->temporary += block->address == lane->last_block && slot_lane(block->slot) == lane->tag;
    }
    if (block->slot)
        MODES_CALL(release, lane, block, row);
    return row;
}

struct ledger_row *account_free_outside(struct lane *lane, struct counted_block block)
{
    struct ledger_row *row = account_row_for_free(lane, block.slot);
    if (!row)
        return NULL;
    row_count_free(row, block.size);
    MODES_CALL(take, lane, &block);
    MODES_CALL(release, lane, &block, row);
    return row;
}

__attribute__((noinline)) static bool release_any(struct lane *lane, struct call call,
                                                  enum ledger_function function, uintptr_t address)
{
    struct counted_block block = account_take(lane, call, function, address);
    const struct ledger_row *row = account_free(lane, &block);
    return block.slot ? !modes_hold((struct heap_call){ lane, call, function }, &block, row)
                      : !block.is_withheld;
}

bool account_release_slowly(struct lane *lane, struct call call, enum ledger_function function,
                            uintptr_t address)
{
    /* Mostly it is a plain block all the same: a large one, or one of another thread's, from a context that
     * this thread has freed before. */
    uint64_t *slot = block_map_slot(address);
    uint64_t value = slot ? *slot : 0;
    uint64_t lane_bits = (uint64_t)(SLOT_LANE_LIMIT - 1) << SLOT_LANE_SHIFT;
    uint64_t as_own = (value & ~lane_bits) | (lane->ownership & lane_bits);
    size_t size = value >> SLOT_SIZE_SHIFT;
    if (unlikely(!slot || size == SLOT_HUGE || !account_is_plain(lane, as_own, function, address)))
        return release_any(lane, call, function, address);
    struct lane_debit debit = lane->debits[slot_context(value) % LANE_DEBITS];
    struct ledger_row *row = value == as_own                        ? ledger_row_at(slot_context(value))
                             : debit.context == slot_context(value) ? debit.row
                                                                    : NULL;
    if (unlikely(!row))
        return release_any(lane, call, function, address);
    *slot = value - SLOT_LIVE;
    PROBE(free, address, size);
    if (likely(window_counts(value)))
        peak_free(&lane->peak, size);
    row_count_free(row, size);
    row->temporary += value == as_own && address == lane->last_block;
    return true;
}
