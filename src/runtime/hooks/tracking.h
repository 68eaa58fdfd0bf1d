/* The steps that all allocation hooks share: enter a lane, call the real function, count, and leave the lane.
 */
#pragma once

#include "runtime/heap/account.h"
#include "runtime/heap/scrub.h"
#include "runtime/libc/allocator.h"
#include "runtime/modes/bad_calls.h"
#include "runtime/modes/dangling.h"
#include "runtime/process/signals.h"

#define FROM_MALLOC ((struct block_form){ 1, false })
#define FROM_CALLOC ((struct block_form){ 1, true })
#define FROM_MEMALIGN(alignment) ((struct block_form){ alignment, false })
#define FROM_OTHER ((struct block_form){ 0, false })

/* For a stack's first blocks, and all of them in the modes that watch each. Returns the block to use. */
void *track_attentively(struct lane *lane, struct site site, void *block, size_t size,
                        struct block_form form);

void track_move_attentively(struct lane *lane, struct site site, uintptr_t address, size_t size);

HOT_INLINE void *track_allocation_at(struct lane *lane, struct call call, enum ledger_function function,
                                     struct site site, void *block, size_t size, struct block_form form)
{
    site = site_finish(lane, call, function, site);
    if (unlikely(!block)) {
        bad_call_check_size(lane, call, function, size);
    } else if (account_needs_attention(lane, site)) {
        block = track_attentively(lane, site, block, size, form);
    } else {
        if (!form.is_zeroed)
            scrub_block(site.row, block, size);
        account_plainly(lane, site, (uintptr_t)block, size);
    }
    lane_leave(lane);
    return block;
}

/* For the rarer functions. `lane` may be NULL. */
static inline void *track_allocation(struct lane *lane, struct call call, enum ledger_function function,
                                     void *block, size_t size)
{
    return lane ? track_allocation_at(lane, call, function, site_begin(lane, call, function), block, size,
                                      FROM_OTHER)
                : block;
}

/* `allocate` is the expression that allocates the block. It runs while the site's entry is fetched. */
#define TRACK_ALLOCATION(call, function, size, form, allocate)                                             \
    ({                                                                                                     \
        struct lane *lane = lane_enter(call);                                                              \
        struct site site = likely(lane) ? site_begin(lane, call, function) : (struct site){ 0 };           \
        likely(lane) ? track_allocation_at(lane, call, function, site, allocate, size, form) : (allocate); \
    })

/* `release` is the statement that frees the block. */
#define TRACK_FREE(call, function, block, release)                                      \
    do {                                                                                \
        struct lane *lane = lane_enter(call);                                           \
        uintptr_t address = (uintptr_t)(block);                                         \
        uint64_t slot = likely(lane) ? account_take_plain(lane, function, address) : 0; \
        if (likely(slot)) {                                                             \
            release;                                                                    \
            account_own_free(lane, slot, address, slot >> SLOT_SIZE_SHIFT);             \
        } else if (!lane || account_release_slowly(lane, call, function, address)) {    \
            release;                                                                    \
        }                                                                               \
        if (likely(lane))                                                               \
            lane_leave(lane);                                                           \
    } while (0)

/* A block that is being resized. */
struct move {
    uintptr_t address;
    struct counted_block old;
    size_t in_use; /* A program that asks for the usable size may use more than it asked for. */
    struct site site;
    bool is_plain;
};

/* If `old.is_withheld` is set, the real function must not be called; pass NULL as its result. */
HOT_INLINE struct move track_move_begin(struct lane *lane, struct call call, enum ledger_function function,
                                        void *block)
{
    struct move move = { .address = (uintptr_t)block };
    if (unlikely(!lane))
        return move;
    lane->moving = (struct range){ move.address, move.address };
    atomic_signal_fence(memory_order_seq_cst);
    uint64_t slot = account_take_plain(lane, function, move.address);
    move.is_plain = slot;
    move.old = likely(slot)
                   ? (struct counted_block){ move.address, slot >> SLOT_SIZE_SHIFT, slot, .is_in_heap = true }
                   : account_take(lane, call, function, move.address);
    move.site = site_of_call(lane, call, function);
    move.in_use = move.old.slot ? allocator_size_in_use(move.address, move.old.size) : 0;
    lane->moving.end = move.address + move.in_use;
    return move;
}

/* With a NULL result and a size above 0, the old block lives on. */
HOT_INLINE void *track_move_end(struct lane *lane, struct call call, enum ledger_function function,
                                struct move move, void *result, size_t size)
{
    if (unlikely(!lane))
        return result;
    if (unlikely(!result && size) && move.old.slot)
        account_put_back(lane, &move.old);
    else if (likely(move.is_plain))
        account_own_free(lane, move.old.slot, move.address, move.old.size);
    else
        account_free(lane, &move.old);

    if (likely(result)) {
        if (account_needs_attention(lane, move.site))
            track_move_attentively(lane, move.site, (uintptr_t)result, size);
        else
            account_plainly(lane, move.site, (uintptr_t)result, size);
        if (move.old.slot && size > move.in_use)
            scrub_rest(move.site.row, (struct range){ (uintptr_t)result, (uintptr_t)result + size },
                       move.in_use);
    } else {
        bad_call_check_size(lane, call, function, size);
    }
    atomic_signal_fence(memory_order_seq_cst);
    lane->moving.end = 0;
    lane_leave(lane);
    if (unlikely(lane->deferred_signal))
        signal_raise_deferred(&lane->deferred_signal);
    return result;
}
