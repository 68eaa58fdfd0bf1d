#include "runtime/hooks/tracking.h"

#include "runtime/process/signals.h"

struct move track_move_begin(struct lane *lane, struct call call, enum ledger_function function, void *block)
{
    struct move move = { .address = (uintptr_t)block };
    if (unlikely(!lane))
        return move;
    lane->moving = (struct range){ move.address, move.address };
    atomic_signal_fence(memory_order_seq_cst);
    move.old = account_take(lane, call, function, move.address);
    lane->moving.end += move.old.size;
    return move;
}

void *track_move_end(struct lane *lane, struct call call, enum ledger_function function, struct move move,
                     void *result, size_t size)
{
    if (unlikely(!lane))
        return result;
    if (likely(result || !size))
        account_free(lane, move.old, move.address);
    else if (move.old.slot)
        *block_map_slot(move.address) = move.old.slot;

    if (likely(result)) {
        account_allocation(lane, call, function, (uintptr_t)result, size);
        size_t kept = align_up(move.old.size, sizeof(uintptr_t));
        if (move.old.slot && size > kept)
            scrub((uintptr_t)result + kept, size - kept);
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
