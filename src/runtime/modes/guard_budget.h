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

enum { ALWAYS_GUARDED = 1 << 20 };

enum guard_choice { GUARD_NOTHING, GUARD_END, GUARD_EITHER_END };

void guard_budget_start(void);

/* With `is_resized` a huge block has no privilege, or one that grows by small steps would be copied for each.
 */
enum guard_choice guard_budget_choose(const struct ledger_row *site_row, size_t size, bool is_resized);
