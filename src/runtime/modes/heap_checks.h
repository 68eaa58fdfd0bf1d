/* Finds reads and writes outside of live blocks, in a program that was not built for it. No one means is both
 * cheap and exact, so there are four:
 *
 *   - some blocks are guarded by closed pages (guarded.h, guard_budget.h), and a wrong access faults;
 *   - all others have red zones (zones.h), which show a write when the block is freed or at a scan;
 *   - freed blocks wait, filled with a pattern (quarantine.h), which shows a write when they leave;
 *   - libc's memory, string and I/O functions compare their arguments with the blocks' bounds (bounds.h).
 *
 * This file joins the first three into a mode. Without the checks it runs the quarantine alone. */
#pragma once

#include "ledger/bad_calls.h"
#include "runtime/heap/modes.h"

INTERNAL enum ledger_heap_checks heap_checks;

/* Before the first allocation, and before any other mode stands in for the allocator. */
void heap_checks_start(void);

/* Returns the block to use in place of a new one: a guarded one, if its site deserves that. */
void *heap_checks_exchange(const struct ledger_row *site_row, void *block, size_t size, size_t alignment);

/* Does realloc's work for a block with zones or guards, once it has left the map. */
void *heap_checks_resize(struct lane *lane, const struct counted_block *old, struct site site, size_t size);

/* The program is about to make a write that has been reported. It must not be reported again as damage. */
void heap_checks_excuse(struct ledger_block block, struct range write);
