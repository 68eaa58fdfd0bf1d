#include "runtime/heap/account.h"

#include "runtime/gpu/loading.h"
#include "runtime/heap/allocator.h"
#include "runtime/heap/bad_calls.h"
#include "runtime/heap/dangling.h"
#include "runtime/heap/quarantine.h"
#include "runtime/heap/quota.h"
#include "runtime/heap/sampling.h"
#include "runtime/resident/untouched.h"
#include "runtime/unwind/frames.h"

void account_attentively(struct lane *lane, struct site site, uintptr_t address, size_t size)
{
    PROBE(alloc, address, size);
    if (unlikely(session.sample_interval) && !sampling_admit(address, size, site.label))
        return;
    uint64_t born = 0;
    site = watch_allocation(lane, site, address, size, &born);
    account_put(lane, site, address, size);
    if (unlikely(session.sample_interval)) {
        born = sampling_blocks(size, site.label);
        site.row->allocations += born - 1;
        site.row->allocated += sampling_bytes(size, site.label) - size;
        size = sampling_bytes(size, site.label);
    }
    uint64_t *slot = born ? block_map_slot(address) : NULL;
    if (slot)
        slot[block_map.births] = born;
    if (unlikely(session.heap_limit))
        quota_count_block(size);
    if (!lane->paused)
        peak_allocate(&lane->peak, size);
}

HOT_INLINE struct taken_block take(struct lane *lane, struct call call, enum ledger_function function,
                                   uintptr_t address)
{
    uint64_t *slot = block_map_slot(address);
    uint64_t value = slot ? *slot : 0;
    if (unlikely(!slot_is_live(value) || !block_map_starts_at(value, address))) {
        if (block_map_was_block(address))
            dangling_release(address);
        if (!allocator.sees_every_block)
            return (struct taken_block){ 0 };
        bad_call_unknown_block(lane, call, function, address);
        return (struct taken_block){ .skip = session_has(SESSION_VALGRIND_MODE) };
    }
    struct taken_block block = { .slot = value, .size = block_map_size(address, value) };
    if (unlikely(session_has(SESSION_DETAIL | SESSION_TRACE)))
        block.born =
            watch_release(lane, &(struct block){ address, block.size, slot }, slot + block_map.births);
    if (unlikely(session.sample_interval))
        block.stands_for = slot[block_map.births];
    if (unlikely(session.heap_limit))
        quota_count_free(block.size);
    *slot = slot_with_state(value, SLOT_FREE);
    if (unlikely(slot_family(value) != function_family(function)))
        bad_call_mismatch(lane, call, function, (struct block){ address, block.size, slot });
    if (unlikely(value & SLOT_KEPT)) {
        frames_notice_unload(address);
        loading_notice_free(address);
    }
    return block;
}

struct taken_block account_take(struct lane *lane, struct call call, enum ledger_function function,
                                uintptr_t address)
{
    return take(lane, call, function, address);
}

void account_put_back(struct lane *lane, struct taken_block block, uintptr_t address)
{
    block_map_store(address, block.slot);
    if (session.heap_limit)
        quota_count_block(block.size);
    watch_revive(lane, &(struct block){ address, block.size, &block.slot });
}

struct ledger_row *account_row_for_free(struct lane *lane, uint64_t slot)
{
    uint32_t context = slot_context(slot);
    if (!context || context < journal.first_context)
        return NULL;
    return lane->tag && slot_lane(slot) == lane->tag ? journal_row(context) : site_debit_row(lane, context);
}

void account_free(struct lane *lane, struct taken_block block, uintptr_t address)
{
    if (unlikely(session.sample_interval) && block.slot)
        sampling_forget(address);
    struct ledger_row *row = account_row_for_free(lane, block.slot);
    if (!row)
        return;
    PROBE(free, address, block.size);
    if (unlikely(session.sample_interval)) {
        row->frees += block.stands_for - 1;
        block.size = sampling_bytes(block.size, block.slot);
        lane->last_block = 0; /* The allocations in between are not seen. */
    }
    if (window_counts(block.slot))
        peak_free(&lane->peak, block.size);
    if (unlikely(block.born))
        watch_count_lifetime(lane, &(struct block){ address, block.size, &block.slot }, block.born);
    row_count_free(row, block.size);
    row->temporary += address == lane->last_block && slot_lane(block.slot) == lane->tag;
}

__attribute__((noinline)) static bool release_any(struct lane *lane, struct call call,
                                                  enum ledger_function function, uintptr_t address)
{
    struct taken_block block = take(lane, call, function, address);
    if (unlikely(block.size >= SLOT_HUGE))
        untouched_note_free(address, block.size, block.slot);
    account_free(lane, block, address);
    if (unlikely(block.slot && session_has(SESSION_VALGRIND_MODE)))
        return !quarantine_hold(address, block.size, slot_context(site_of_call(lane, call, function).label));
    const struct ledger_row *row = account_row_for_free(lane, block.slot);
    return !block.skip && !(row && row->frees <= DANGLING_FIRST_CALLS && dangling_hold(address, block.size));
}

bool account_release_slowly(struct lane *lane, struct call call, enum ledger_function function,
                            uintptr_t address)
{
    /* Mostly it is a plain block of another thread's, from a context that this one has freed before. */
    uint64_t *slot = block_map_slot(address);
    uint64_t value = slot ? *slot : 0;
    uint64_t lane_bits = (uint64_t)(SLOT_LANE_LIMIT - 1) << SLOT_LANE_SHIFT;
    uint64_t as_own = (value & ~lane_bits) | (lane->ownership & lane_bits);
    struct lane_debit debit = lane->debits[slot_context(value) % LANE_DEBITS];
    if (unlikely(!slot || !debit.row || debit.context != slot_context(value) ||
                 !account_is_plain(lane, as_own, function, address)))
        return release_any(lane, call, function, address);
    size_t size = block_map_size(address, value);
    *slot = value - SLOT_LIVE;
    PROBE(free, address, size);
    if (likely(window_counts(value)))
        peak_free(&lane->peak, size);
    row_count_free(debit.row, size);
    return debit.row->frees > DANGLING_FIRST_CALLS || !dangling_hold(address, size);
}
