/* Chooses the blocks to guard. One costs a page and some microseconds, a hundred times what malloc does.
 *
 * At first every block is guarded, which is all of a short test's. After that the rare paths matter most,
 * since a busy one's errors repeat and its writes are checked anyway. So these are guarded, in this order:
 *
 *   - the first blocks of a stack that has code in it which no earlier stack had;
 *   - the first blocks of any other new stack, for a small share of the time;
 *   - now and then a block of a busy stack, with what is left of that time.
 *
 * A huge block is always guarded, since that is cheaper than to fill it when it is freed. */
#pragma once

#include "ledger/ledger.h"
#include "runtime/core/support.h"

enum {
    ALWAYS_GUARDED = 1 << 20,
    FIRST_BLOCKS_OF_NEW_CODE = 16,
    BUSY_INTERVAL = 4093, /* A prime, so that it keeps in step with no loop. */
};

/* What is left of the start, in blocks of one page. */
INTERNAL _Atomic int64_t guard_budget_opening;

/* False for nearly all blocks of a long run, which guard_budget_choose would refuse. */
HOT_INLINE bool guard_budget_considers(const struct ledger_row *site_row, size_t size)
{
    uint64_t earlier = site_row->allocations;
    return unlikely(earlier < FIRST_BLOCKS_OF_NEW_CODE || earlier % BUSY_INTERVAL == 0 ||
                    size >= ALWAYS_GUARDED ||
                    atomic_load_explicit(&guard_budget_opening, memory_order_relaxed) > 0);
}

enum guard_choice { GUARD_NOTHING, GUARD_END, GUARD_EITHER_END };

void guard_budget_start(void);

/* With `is_resized` a huge block has no privilege, or one that grows by small steps would be copied for each.
 */
enum guard_choice guard_budget_choose(const struct ledger_row *site_row, size_t size, bool is_resized);
