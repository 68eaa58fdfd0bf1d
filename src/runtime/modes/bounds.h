/* Says which block an address is in or near, and whether a range stays inside a live one.
 *
 * Nearly every range does, and finding the block of an inner address is slow. But a range that leaves its
 * block has to cross a red zone, and one in a freed block starts on the quarantine's pattern. So a short
 * range is passed once a look at every sixteenth byte has found neither. */
#pragma once

#include "ledger/bad_calls.h"
#include "runtime/heap/block_map.h"
#include "runtime/modes/guard_area.h"

/* Set while the thread is in a function that checks its own arguments, so that a fault there is no news. */
INTERNAL THREAD_LOCAL bool bounds_are_watched;

/* Whether the address may have to do with the heap at all. */
HOT_INLINE bool bounds_may_apply(uintptr_t address)
{
    return address - block_map.lowest < block_map.span && block_map_shadow(address, false);
}

/* False only if the range is certainly no error, as far as can be told. It must not be empty. */
bool bounds_are_doubtful(uintptr_t start, size_t size);

struct trespass {
    struct range bytes; /* Empty if all of the range is good. */
    struct ledger_block block;
};

/* The first stretch of the range that is beside a block, or in a freed one. */
struct trespass bounds_find_trespass(uintptr_t start, size_t size);

/* For a report: the block, live or freed, that the address is in or at most `margin` bytes from. */
struct ledger_block bounds_block_near(uintptr_t address, size_t margin);
