/* A lane holds all that one thread writes while it allocates, so that threads share no written cache line.
 *
 * A hook enters its thread's lane, does its work there without a lock, and leaves. One comparison on entry
 * notices all that is rare: a fork, an unloaded library, a new period, the end of tracking, or a lane that is
 * in use. That last means that a signal handler is allocating, and it gets a second lane.
 *
 * Each lane has a tag, which its blocks carry in their slots. A free that finds its own lane's tag counts in
 * the block's row. Any other free counts in a debit row of the freeing lane. */
#pragma once

#include "runtime/core/state.h"
#include "runtime/core/storage.h"
#include "runtime/heap/peak.h"
#include "runtime/unwind/routes.h"

/* Maps a stack's key to its context, and another lane's context to the row that counts our frees of it. There
 * can be millions, so an entry has half the key; the row, which is about to be read anyway, has all of it. */
struct lane_entry {
    uint32_t key_half;
    uint32_t context : 26; /* 0 in an unused entry. */
    uint32_t kept : 1;
    uint32_t walks : 5; /* Counts up to the point where the stack deserves a route. */
};

/* A recent answer of site_debit_row. */
struct lane_debit {
    uint32_t context;
    struct ledger_row *row;
};

/* A block that an interpreter is about to make into an object; see python/types.h. */
struct newborn {
    uintptr_t block; /* 0 if there is none. */
    struct range memory;
    uint64_t epoch;
    uint32_t context;
};

enum { LANE_DEBITS = 32, SIZES_SAMPLED = 32 /* Of each site, on the slow way. */ };

struct lane {
    uintptr_t entered; /* The frame record of the hook that is using it, or 0. */
    uint64_t generation;
    uint64_t ownership; /* The low bits of a slot that free can deal with quickly. */
    uint64_t birth;     /* The state and lane bits of a new block's slot. */
    uint64_t attention; /* A row's allocations take the slow way until there are this many. */
    uintptr_t last_block;
    struct peak_share peak;
    struct routes routes;

    /* During realloc, when its contents are in no block that the scan knows. */
    struct range moving;
    int deferred_signal;

    struct lane_entry *entries;
    size_t entry_mask;
    size_t entry_count;
    unsigned entry_shift;
    uint32_t next_row;
    uint32_t rows_left;

    uint32_t id;
    uint32_t period, resets;
    bool paused;
    _Atomic bool awaits_memory; /* It is entered, but uses no slot meanwhile. */
    struct ledger_events *events;
    uint32_t tag; /* In its blocks' slots; 0 when those have run out. */
    bool shared_by_threads;
    bool is_unmapped;
    struct lane *nested;
    struct lane *next_spare;

    size_t logged_depth;
    struct lane_debit debits[LANE_DEBITS];
    struct newborn newborn, unborn;
    struct walker walker;
    uint32_t logged[LEDGER_DEPTH_LIMIT]; /* The frames of the last site, outermost first. */
};

/* Never NULL: at first it is a lane that cannot be entered. */
INTERNAL THREAD_LOCAL struct lane *this_lane;

struct lane *lane_enter_slowly(struct call call);
/* Carries out the supervisor's orders, inside a hook. */
COLD void lane_obey(struct lane *lane);

/* The lane is marked before the gate is read. So whoever closes the gate and then finds a lane free knows
 * that it will not be used again. */
HOT_INLINE bool lane_occupy(struct lane *lane, struct call call)
{
    lane->entered = (uintptr_t)call.record;
    atomic_signal_fence(memory_order_seq_cst);
    if (likely(lane->generation == atomic_load_explicit(&gate.generation, memory_order_relaxed)))
        return true;
    lane->entered = 0;
    return false;
}

/* NULL if the call is to be passed on unseen. */
HOT_INLINE struct lane *lane_enter(struct call call)
{
    struct lane *lane = THREAD_VALUE(this_lane);
    return likely(!lane->entered) && likely(lane_occupy(lane, call)) ? lane : lane_enter_slowly(call);
}

HOT_INLINE void lane_leave(struct lane *lane)
{
    atomic_signal_fence(memory_order_seq_cst);
    lane->entered = 0;
}

/* Whether code with this stack pointer has interrupted, or was called by, a hook on its thread. */
bool lane_is_interrupted(uintptr_t stack_pointer);

/* While the count that this changes is above 0, the thread's new blocks are no leaks. */
void lane_ignore_new_blocks(int change);

/* Has the modes see this lane's frees of malloc's blocks, until its next period. */
void lane_free_slowly(struct lane *lane);

/* The calling thread begins or ends a wait for the block map to be given back. */
void lane_await_memory(bool awaits);

/* Once the gate is closed: gives back the address space of a lane that is not entered, but for its head. */
void lane_unmap(struct lane *lane);

/* Logs the calling thread's name, which it may have set since its lane began. */
void lane_log_own_name(void);
/* Whether this process has freed all that it allocated. False if in doubt. */
bool lane_heap_is_empty(void);

/* The calling thread is about to start another. */
void lane_settle(void);
/* The calling thread is ending, but may yet allocate. */
void lane_wind_down(void);
/* Its thread is gone. `release` takes back what others have given it and its nested lanes. */
void lane_retire(struct lane *lane, void (*release)(struct lane *));
void lanes_reset(void);
