#include "runtime/modes/guard_budget.h"

#include "ledger/message.h"
#include "runtime/modes/guarded.h"
#include "runtime/unwind/frames.h"

/* Costs are in guarded blocks of one page. */
enum {
    OPENING = 25000,
    BYTES_PER_COST = 16 << 10,
    NANOSECONDS_PER_COST = 150 * 1000,
    MOST_SAVED_UP = 4000,
    FIRST_BLOCKS = 4,
    NEW_CODE_SITES = 256,
    /* Of the room for live blocks, which is thus never taken from the more deserving: */
    FULLNESS_FOR_BUSY = 50,
    FULLNESS_FOR_NEW_STACKS = 75,
};

_Atomic int64_t guard_budget_opening;

static _Atomic uint64_t paid_until;
/* The latest, by a hash of their addresses. */
static const struct ledger_row *_Atomic new_code_sites[NEW_CODE_SITES];

void guard_budget_start(void)
{
    guard_budget_opening = OPENING;
}

/* Time that has passed pays for blocks. `reserve` of what has been saved up must remain. */
static bool pay(size_t cost, size_t reserve)
{
    uint64_t now = ledger_clock(CLOCK_MONOTONIC_COARSE);
    uint64_t longest = (uint64_t)MOST_SAVED_UP * NANOSECONDS_PER_COST;
    uint64_t from =
        greater(atomic_load_explicit(&paid_until, memory_order_relaxed), now - lesser(now, longest));
    if (from + reserve * NANOSECONDS_PER_COST > now)
        return false;
    atomic_store_explicit(&paid_until, from + cost * NANOSECONDS_PER_COST, memory_order_relaxed);
    return true;
}

static bool has_new_code(const struct ledger_row *site_row)
{
    static THREAD_LOCAL uint32_t frames_at_last_site;
    const struct ledger_row *_Atomic *place =
        &new_code_sites[hash_mix(0, (uintptr_t)site_row) % NEW_CODE_SITES];
    if (!site_row->allocations && frames_are_new_since(&frames_at_last_site))
        *place = site_row;
    return *place == site_row;
}

enum guard_choice guard_budget_choose(const struct ledger_row *site_row, size_t size, bool is_resized)
{
    uint64_t earlier = site_row->allocations;
    bool is_huge = size >= ALWAYS_GUARDED && !is_resized;
    bool is_opening = atomic_load_explicit(&guard_budget_opening, memory_order_relaxed) > 0;
    bool is_new_code = earlier < FIRST_BLOCKS_OF_NEW_CODE && has_new_code(site_row);
    unsigned fullness = guarded_fullness(size);
    size_t cost = 1 + lesser(size, is_resized ? SIZE_MAX : ALWAYS_GUARDED) / BYTES_PER_COST;
    if (is_new_code || is_huge)
        return fullness < GUARDED_FULL ? GUARD_END : GUARD_NOTHING;
    if (fullness >= FULLNESS_FOR_NEW_STACKS)
        return GUARD_NOTHING;
    if (is_opening) {
        guard_budget_opening -= (int64_t)cost;
        return GUARD_END;
    }
    if (earlier < FIRST_BLOCKS)
        return pay(cost, 0) ? GUARD_END : GUARD_NOTHING;
    return earlier % BUSY_INTERVAL == 0 && fullness < FULLNESS_FOR_BUSY && pay(cost, MOST_SAVED_UP / 2)
               ? GUARD_EITHER_END
               : GUARD_NOTHING;
}
