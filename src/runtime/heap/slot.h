/* What is known of one block, packed into a word. From the lowest bit up:
 *
 *   state 3 | kept 1 | address bit 4 | family 2 | lane 12 | context 26 | size 19
 *
 * The order lets free prove with one comparison that a block is live, is its own thread's, and needs no care.
 */
#pragma once

#include "ledger/functions.h"
#include "runtime/core/support.h"

enum slot_state {
    SLOT_FREE, /* The other bits describe the last block here, for the report of a double free. */
    SLOT_LIVE,
    SLOT_IGNORED, /* Live, and no leak by the program's own word. */
    SLOT_EARLY,   /* Live, and among the first of its site, so that its free takes the slow way. */
    /* Only during a scan: */
    SLOT_MAYBE,
    SLOT_JUDGED,
    SLOT_LEADER,
    SLOT_INDIRECT,
};

enum slot_family { FAMILY_MALLOC, FAMILY_NEW, FAMILY_NEW_ARRAY, FAMILY_INTERPRETER };

enum {
    SLOT_STATE_BITS = 7,
    SLOT_KEPT = 1 << 3, /* The loader's or the allocator's own. */
    SLOT_ADDRESS_BIT = 1 << 4,
    SLOT_FAMILY_SHIFT = 5,
    SLOT_LANE_SHIFT = 7,
    SLOT_CONTEXT_SHIFT = 19,
    SLOT_SIZE_SHIFT = 45,
    SLOT_LANE_LIMIT = 1 << (SLOT_CONTEXT_SHIFT - SLOT_LANE_SHIFT),
    SLOT_UNCOUNTED_LANE = SLOT_LANE_LIMIT - 1, /* Stands for any lane while the window is paused. */
    SLOT_OWNERSHIP_BITS = (1 << SLOT_CONTEXT_SHIFT) - 1,
    SLOT_HUGE = (1 << (64 - SLOT_SIZE_SHIFT)) - 1,
};

static inline enum slot_state slot_state(uint64_t slot)
{
    return (enum slot_state)(slot & SLOT_STATE_BITS);
}

static inline uint64_t slot_with_state(uint64_t slot, enum slot_state state)
{
    return (slot & ~(uint64_t)SLOT_STATE_BITS) | state;
}

static inline bool slot_is_live(uint64_t slot)
{
    return slot_state(slot) != SLOT_FREE;
}

static inline enum slot_family slot_family(uint64_t slot)
{
    return (enum slot_family)((slot >> SLOT_FAMILY_SHIFT) & 3);
}

static inline uint32_t slot_lane(uint64_t slot)
{
    return (slot >> SLOT_LANE_SHIFT) % SLOT_LANE_LIMIT;
}

static inline uint32_t slot_context(uint64_t slot)
{
    return (slot >> SLOT_CONTEXT_SHIFT) % (1 << (SLOT_SIZE_SHIFT - SLOT_CONTEXT_SHIFT));
}

static inline enum slot_family function_family(enum ledger_function function)
{
    return function >= FUNCTION_NEW_ARRAY         ? FAMILY_NEW_ARRAY
           : function >= FUNCTION_NEW             ? FAMILY_NEW
           : ledger_function_is_pythons(function) ? FAMILY_INTERPRETER
                                                  : FAMILY_MALLOC;
}

static inline uint64_t slot_family_bits(enum ledger_function function)
{
    return (uint64_t)function_family(function) << SLOT_FAMILY_SHIFT;
}
