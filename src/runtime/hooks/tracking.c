#include "runtime/hooks/tracking.h"

#include "runtime/modes/guard_budget.h"
#include "runtime/modes/heap_checks.h"
#include "runtime/modes/zones.h"

/* The guards' budget has every block come the slow way, and then wants very few. */
HOT_INLINE bool is_plain_after_all(const struct lane *lane, struct site site, size_t size)
{
    return zones_width && !modes.admit_any && !lane->paused && site.row->allocations >= SIZES_SAMPLED &&
           !guard_budget_considers(site.row, size);
}

void *track_attentively(struct lane *lane, struct site site, void *block, size_t size, struct block_form form)
{
    if (is_plain_after_all(lane, site, size)) {
        if (!form.is_zeroed)
            scrub_block(site.row, block, size);
        account_plainly(lane, site, (uintptr_t)block, size);
        return block;
    }
    bool is_early = !zones_width && dangling_cares_for(site.row);
    if (is_early)
        block = dangling_exchange(block, size, form);
    void *plain = block;
    if (unlikely(heap_checks))
        block = heap_checks_exchange(site.row, block, size, form.alignment);
    if (!form.is_zeroed && (block == plain || !scrub_zeroes_below))
        scrub_block(site.row, block, size);
    account_attentively(lane, site, (uintptr_t)block, size);
    if (is_early)
        dangling_mark((uintptr_t)block, size);
    return block;
}

void track_move_attentively(struct lane *lane, struct site site, uintptr_t address, size_t size)
{
    bool is_early = dangling_cares_for(site.row);
    account_attentively(lane, site, address, size);
    if (is_early)
        dangling_mark(address, size);
}

struct move track_move_begin(struct lane *lane, struct call call, enum ledger_function function, void *block)
{
    struct move move = { 0 };
    uintptr_t address = (uintptr_t)block;
    if (unlikely(!lane))
        return move;
    track_move_announce(lane, address);
    move.old = account_take(lane, call, function, address);
    move.site = site_of_call(lane, call, function);
    move.in_use = move.old.slot ? allocator_size_in_use(address, move.old.size) : 0;
    lane->moving.end = address + move.in_use;
    return move;
}

void *track_move_end(struct lane *lane, struct call call, enum ledger_function function, struct move move,
                     void *result, size_t size)
{
    if (unlikely(!lane))
        return result;
    if (unlikely(!result && size) && move.old.slot)
        account_put_back(lane, &move.old);
    else
        account_free(lane, &move.old);
    if (unlikely(!result && size && size <= PTRDIFF_MAX)) {
        ledger.header->uncounted.allocations++;
        ledger.header->uncounted.allocated += size;
        ledger.header->uncounted.frees += move.old.slot != 0;
    }
    if (result && move.old.size >= LARGE_BLOCK)
        scrub_follow_move((struct range){ move.old.address, move.old.address + move.old.size },
                          (struct range){ (uintptr_t)result, (uintptr_t)result + size });
    /* Of a block that we did not know, anything may be in use. */
    if (likely(result))
        track_move_arrive(lane, move.site, (uintptr_t)result, size, move.old.slot ? move.in_use : size);
    else
        bad_call_check_size(lane, call, function, size);
    track_move_leave(lane);
    return result;
}
