/* The steps that all allocation hooks share. A hook enters its thread's lane, starts to look for the site of
 * its stack, and calls the real function while that lookup waits for memory. Then it scrubs the block, counts
 * it, and leaves the lane. A free takes its block out of the map before the real call, since another thread
 * may be given the address at once. Without a lane, as after tracking has stopped, a hook only forwards. */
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

/* A block that is being resized. Meanwhile its contents are in no block that the scan knows, so the lane has
 * their range. */
struct move {
    struct counted_block old;
    size_t in_use; /* A program that asks for the usable size may use more than it asked for. */
    struct site site;
};

HOT_INLINE void track_move_announce(struct lane *lane, uintptr_t address)
{
    lane->moving = (struct range){ address, address };
    atomic_signal_fence(memory_order_seq_cst);
}

/* Counts the new block, whose first `kept` bytes are the old one's. */
HOT_INLINE void track_move_arrive(struct lane *lane, struct site site, uintptr_t address, size_t size,
                                  size_t kept)
{
    if (account_needs_attention(lane, site))
        track_move_attentively(lane, site, address, size);
    else
        account_plainly(lane, site, address, size);
    /* A word that is part old and part new is left as it is. */
    size_t start = align_up(kept, sizeof(uintptr_t));
    if (size > kept && likely(size < scrub_zeroes_below))
        scrub_block(site.row, (char *)address + start, size - lesser(start, size));
    else if (size > kept)
        scrub_rest(site.row, (struct range){ address, address + size }, kept);
}

HOT_INLINE void track_move_leave(struct lane *lane)
{
    atomic_signal_fence(memory_order_seq_cst);
    lane->moving.end = 0;
    lane_leave(lane);
    if (unlikely(lane->deferred_signal))
        signal_raise_deferred(&lane->deferred_signal);
}

/* For any block. `lane` may be NULL. If `old.is_withheld` is set, the real function must not be called; pass
 * NULL as its result. */
struct move track_move_begin(struct lane *lane, struct call call, enum ledger_function function, void *block);
/* With a NULL result and a size above 0, the old block lives on. */
void *track_move_end(struct lane *lane, struct call call, enum ledger_function function, struct move move,
                     void *result, size_t size);
