/* The window is the part of a run that the figures count: the program, or `memloupe ctl`, can pause it, reset
 * it and name its phases. Each such state is a period, and a stack gets a new row in each, so that the
 * supervisor can leave some out. That changes attribution only: every block is tracked and scanned. A change
 * reaches the threads through the gate. */
#pragma once

#include "runtime/core/ledger_writer.h"
#include "runtime/heap/slot.h"

/* Changes under the tables' lock. */
struct window {
    uint32_t period;
    uint32_t resets;
    uint32_t first_context; /* Lower ones are from before the last reset. */
    bool paused;
};

INTERNAL struct window window;

/* Whether the block is part of the total whose peak is looked for. */
static inline bool window_counts(uint64_t slot)
{
    return slot_context(slot) >= window.first_context && slot_lane(slot) != SLOT_UNCOUNTED_LANE;
}

HOT_INLINE bool window_has_orders(void)
{
    return atomic_load_explicit(&ledger.header->orders.pending, memory_order_relaxed);
}

void window_obey(void);
/* `phase` is for ACTION_MARK. */
void window_change(enum ledger_action action, const char *phase);
/* For each new ledger. A forked child goes on in its parent's phase. */
void window_start(void);
