/* Says which block an address is in or near, and whether a range stays inside a live one.
 *
 * Nearly every range does, and finding the block of an inner address is slow. But a range that leaves its
 * block has to cross a red zone, and one in a freed block starts on the quarantine's pattern. So a short
 * range is passed once a look at every sixteenth byte has found neither. */
#pragma once

#include "ledger/bad_calls.h"
#include "runtime/core/pages.h"
#include "runtime/heap/block_map.h"
#include "runtime/modes/patterns.h"
#include "runtime/modes/quarantine.h"
#include "runtime/modes/zones.h"

/* While the thread is in a function that checks its own arguments, a fault there is no news. It is only
 * noted, so that a look at a closed page does not pass for a look at good memory. */
enum watch_state { WATCH_OFF, WATCH_ON, WATCH_HAS_FAULTED };
INTERNAL THREAD_LOCAL volatile enum watch_state bounds_watch;

/* Whether the address may have to do with the heap at all. */
HOT_INLINE bool bounds_may_apply(uintptr_t address)
{
    return address - block_map.lowest < block_map.span && block_map_shadow(address, false);
}

/* By the block map alone: false if the range is in the block that starts there, or in the last one found. */
bool bounds_are_unknown(uintptr_t start, size_t size);

HOT_INLINE bool bounds_is_pattern(uintptr_t address)
{
    uint8_t byte = *(const volatile uint8_t *)address;
    return byte == PATTERN_OF_ZONES || byte == quarantine_pattern;
}

/* False only if the range is certainly no error, as far as can be told. It must not be empty, and the watch
 * must be on. */
HOT_INLINE bool bounds_are_doubtful(uintptr_t start, size_t size)
{
    enum { PROBE_STEP = 16, LONGEST_PROBED = 256 };
    uintptr_t last = start + size - 1;
    /* Another page may not be there. */
    bool is_suspect = size > LONGEST_PROBED || (start ^ last) >= SMALLEST_PAGE;
    struct block block;
    if (unlikely(!zones_width) && block_map_find(start, &block))
        return size > block.size;
    for (uintptr_t at = start; !is_suspect && at < last; at += PROBE_STEP)
        is_suspect = bounds_is_pattern(at);
    return unlikely(is_suspect || bounds_is_pattern(last) || bounds_watch == WATCH_HAS_FAULTED) &&
           bounds_are_unknown(start, size);
}

struct trespass {
    struct range bytes; /* Empty if all of the range is good. */
    struct ledger_block block;
};

/* The first stretch of the range that is beside a block, or in a freed one. */
struct trespass bounds_find_trespass(uintptr_t start, size_t size);

/* For a report: the block, live or freed, that the address is in or at most `margin` bytes from. */
struct ledger_block bounds_block_near(uintptr_t address, size_t margin);
