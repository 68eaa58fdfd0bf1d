/* Freed blocks wait a while before the allocator gets them, as they do under Valgrind. A second free is then
 * seen for what it is, with the stack of the first, and a dangling pointer holds no new block. A waiting
 * block is filled with a pattern, so a read gets nothing of use, and a write shows when the block leaves.
 *
 * Threads mostly have queues of their own, and never wait for one: if it is taken, they try the next. */
#pragma once

#include "ledger/bad_calls.h"
#include "runtime/heap/modes.h"

/* Hears of a block that has been written to while it waited. */
typedef void quarantine_listener(struct lane *lane, struct ledger_block block, struct range damage);

/* What a waiting block holds. */
INTERNAL uint8_t quarantine_pattern;

/* `volume` is how many bytes are to wait, and `fill` the pattern; either is negative for the default.
 * Without a `listener`, blocks are not looked at again. */
void quarantine_start(int64_t volume, int fill, quarantine_listener *listener);

/* False if the allocator is to have the block now. It has lost its contents even then. */
bool quarantine_hold(struct lane *lane, uintptr_t address, size_t size, uint32_t freed_by);
/* Looks at all waiting blocks, while other threads are parked. */
void quarantine_inspect(struct lane *lane);

/* The waiting block that the address is in, or within `margin` of. Its start is 0 if there is none. */
struct ledger_block quarantine_find(uintptr_t address, size_t margin);
/* The context of the free of a block that may be too large to wait, or 0 if that is too long ago. */
uint32_t quarantine_freed_by(uintptr_t address, size_t size);
