/* The inside of the mark phase. Ranges that are yet to be read wait on a frontier. Reading one follows each
 * of its words to a block, and what that means for the block depends on the phase; mark.c leads through the
 * phases. */
#pragma once

#include "runtime/core/debug.h"
#include "runtime/core/list.h"
#include "runtime/memory/mappings.h"
#include "runtime/scan/devices.h"
#include "runtime/scan/findings.h"

/* A long range is read in slices, and what each points to is followed first, so the frontier stays small. */
enum { SLICE = 2048, SPARSE_BLOCK = 256 << 10 };

enum phase {
    PHASE_REACHABLE,
    PHASE_IGNORED,
    PHASE_POSSIBLE,
    PHASE_GROUPING,   /* A lost block claims all that it leads to, earlier leaders included. */
    PHASE_COLLECTING, /* The leaders that remain count what they claimed. */
    PHASE_LISTING,    /* Nothing is marked; each pointer goes into the graph. */
    PHASE_PROBING,    /* Nothing is marked; see `has_met_unjudged`. */
};

struct work {
    struct range range;
    uintptr_t root;
    uint32_t holder;
    bool was_read; /* For plain pointers, so that only disguised ones are left to find. */
};

struct suspect {
    struct block block;
    uint32_t holder;
};

struct marker {
    enum phase phase;
    struct list frontier; /* Of struct work. */
    struct list roots;    /* Of struct work, for a second look. */
    struct list doubtful; /* Of ranges: roots that may be stale. */
    struct list holes;    /* Of ranges, sorted: parts of blocks whose pointers do not count. */
    struct list unsure;   /* The same, but they count as pointers into the middle of a block do. */
    struct list suspects; /* Blocks that an interior pointer reached. */
    struct list special;  /* Of struct block: those that are ignored, or the system's own. */
    struct work current;  /* In memory, so that a fault leaves it behind. */
    const uint64_t *leader;
    size_t unjudged;
    uint64_t block_count, own_bytes, inherited_bytes;
    uint64_t bytes_read;
    uintptr_t readable_page;
    /* For child.h: blocks of lower contexts are not judged, and a firm pointer to one is only passed on. */
    uint32_t first_own;
    void (*meet_inherited)(const struct block *block, uintptr_t root);
    bool has_met_unjudged;
    bool makes_graph;   /* See graph.h. */
    bool looks_closely; /* Also for disguised pointers. */
    bool has_pools;
    bool has_devices;
    bool reads_slack;
    bool has_groups; /* Whether any lost block points to another. */
    bool others_run;
    bool incomplete;
};

INTERNAL struct marker marker;

HOT_INLINE void *add_to(struct list *list, size_t item_size)
{
    void *item = list_add(list, item_size);
    marker.incomplete |= !item;
    return item;
}

HOT_INLINE void set_state(uint64_t *slot, enum slot_state state)
{
    uint64_t seen = *slot;
    if (likely(!marker.others_run))
        *slot = slot_with_state(seen, state);
    else if (slot_is_live(seen))
        __atomic_compare_exchange_n(slot, &seen, slot_with_state(seen, state), false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
}

HOT_INLINE void push(struct range range, const struct work *like)
{
    range =
        (struct range){ align_up(range.start, sizeof(uintptr_t)), align_down(range.end, sizeof(uintptr_t)) };
    struct work *work = range.start < range.end ? add_to(&marker.frontier, sizeof *work) : NULL;
    if (work)
        *work = (struct work){ range, like->root, like->holder, like->was_read };
}

/* A pool's blocks are judged one by one, not as part of the memory that they lie in. */
void marker_push_around_pools(struct range range, const uint64_t *own_slot, const struct work *like);
void marker_push_written(struct range range, void *like);
uintptr_t marker_end_with_slack(const struct block *block);

HOT_INLINE void push_contents(const struct block *block, struct work like)
{
    like.range = (struct range){ block->start, block->start + block->size };
    if (unlikely(!block->start))
        like.range = devices_contents(block);
    else if (unlikely(marker.reads_slack))
        like.range.end = marker_end_with_slack(block);
    if (unlikely(marker.has_pools))
        marker_push_around_pools(like.range, block->slot, &like);
    else if (unlikely(block->size >= SPARSE_BLOCK))
        mappings_each_written(NULL, like.range, marker_push_written, &like);
    else
        push(like.range, &like);
}

HOT_INLINE void push_block(const struct block *block, uintptr_t root, uint32_t holder)
{
    push_contents(block, (struct work){ .root = root, .holder = holder });
}

HOT_INLINE void judge(const struct block *block, enum ledger_verdict verdict, uint32_t holder, uintptr_t root)
{
    INVARIANT(marker.others_run || (marker.unjudged && slot_state(*block->slot) != SLOT_JUDGED));
    set_state(block->slot, SLOT_JUDGED);
    marker.unjudged--;
    marker.incomplete |= !findings_add(block, verdict, holder, root);
}

/* Reads until the frontier is empty. */
void marker_drain(void);
/* The same, but what is on it now is read before the blocks that it leads to, as far as memory allows. So a
 * block that a root points to is credited to that root, and not to a long way round from another. */
void marker_drain_roots_first(void);
/* Reads one block, and what that puts on the frontier. */
void marker_read_block(const struct block *block);
/* Passes each pointer in it to the graph. */
void marker_list_block(const struct block *block);
/* 0 if it cannot be read. */
uintptr_t marker_first_word(const struct block *block);
