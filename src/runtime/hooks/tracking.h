/* The steps that all allocation hooks share. Each hook enters a lane, calls the real function, and ends with
 * one of these, which accept a NULL lane and leave it. */
#pragma once

#include "runtime/heap/account.h"
#include "runtime/heap/bad_calls.h"
#include "runtime/heap/scrub.h"

enum contents { CONTENTS_RECYCLED, CONTENTS_WRITTEN };

HOT_INLINE void *track_allocation(struct lane *lane, struct call call, enum ledger_function function,
                                  void *block, size_t size, enum contents contents)
{
    if (unlikely(!lane))
        return block;
    if (likely(block)) {
        account_allocation(lane, call, function, (uintptr_t)block, size);
        if (contents == CONTENTS_RECYCLED)
            scrub((uintptr_t)block, size);
    } else {
        bad_call_check_size(lane, call, function, size);
    }
    lane_leave(lane);
    return block;
}

/* `release` is the statement that frees the block. */
#define TRACK_FREE(call, function, block, release)                                                \
    do {                                                                                          \
        struct lane *lane = lane_enter(call);                                                     \
        if (unlikely(!lane) || likely(account_release(lane, call, function, (uintptr_t)(block)))) \
            release;                                                                              \
        if (likely(lane))                                                                         \
            lane_leave(lane);                                                                     \
    } while (0)

/* A block that is being resized. */
struct move {
    uintptr_t address;
    struct taken_block old;
};

/* If `old.skip` is set, the real function must not be called; pass NULL as its result. */
struct move track_move_begin(struct lane *lane, struct call call, enum ledger_function function, void *block);
/* With a NULL result and a size above 0, the old block lives on. */
void *track_move_end(struct lane *lane, struct call call, enum ledger_function function, struct move move,
                     void *result, size_t size);
