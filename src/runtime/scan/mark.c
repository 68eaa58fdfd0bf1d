#include "runtime/scan/mark.h"

#include "runtime/core/debug.h"
#include "runtime/core/pages.h"
#include "runtime/heap/disguised.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/places.h"
#include "runtime/memory/guard.h"
#include "runtime/memory/mappings.h"
#include "runtime/scan/blocks.h"
#include "runtime/scan/devices.h"
#include "runtime/scan/explain.h"
#include "runtime/scan/findings.h"
#include "runtime/scan/interior.h"

/* A long range is read in slices, and what each points to is followed first, so the frontier stays small. */
enum { SLICE = 2048, SPARSE_BLOCK = 256 << 10, BLOCKS_AT_ONCE = 256 };

enum phase {
    PHASE_REACHABLE,
    PHASE_IGNORED,
    PHASE_POSSIBLE,
    PHASE_GROUPING,   /* A lost block claims all that it leads to, earlier leaders included. */
    PHASE_COLLECTING, /* The leaders that remain count what they claimed. */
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

static struct marker {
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
    uint64_t bytes_read;
    bool looks_closely; /* Also for disguised pointers. */
    bool has_pools;
    bool has_devices;
    bool reads_slack;
    bool has_groups; /* Whether any lost block points to another. */
    bool others_run;
    bool incomplete;
} marker;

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
static void push_around_pools(struct range range, const uint64_t *own_slot, const struct work *like)
{
    const struct list *pools = blocks_of_pools();
    const struct block *blocks = pools->items;
    size_t index = range.start ? list_rank(pools, sizeof *blocks, range.start - 1) : 0;
    for (; index < pools->count && blocks[index].start < range.end; index++) {
        if (blocks[index].slot == own_slot)
            continue;
        push((struct range){ range.start, blocks[index].start }, like);
        range.start = greater(range.start, blocks[index].start + blocks[index].size);
    }
    push(range, like);
}

static void push_written(struct range range, void *like)
{
    push_around_pools(range, NULL, like);
}

struct measurement {
    uintptr_t start;
    size_t size;
};

static void measure(void *argument)
{
    struct measurement *block = argument;
    /* No allocator rounds up further, so a larger answer comes from an overwritten header. */
    block->size = lesser(allocator_size_in_use(block->start, block->size), 2 * block->size + 2 * page_size);
}

static uintptr_t end_with_slack(const struct block *block)
{
    struct measurement measured = { block->start, block->size };
    bool is_in_pool = block->slot != block_map_slot(block->start);
    if (!is_in_pool)
        guard_call(measure, &measured, NULL);
    return block->start + measured.size;
}

HOT_INLINE void push_contents(const struct block *block, struct work like)
{
    like.range = (struct range){ block->start, block->start + block->size };
    if (unlikely(!block->start))
        like.range = devices_contents(block);
    else if (unlikely(marker.reads_slack))
        like.range.end = end_with_slack(block);
    if (unlikely(marker.has_pools))
        push_around_pools(like.range, block->slot, &like);
    else if (unlikely(block->size >= SPARSE_BLOCK))
        mappings_each_written(NULL, like.range, push_written, &like);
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

static void excuse(const struct block *block)
{
    set_state(block->slot, SLOT_JUDGED);
    marker.unjudged--;
    push_block(block, 0, 0);
}

static void suspect(const struct block *block)
{
    set_state(block->slot, SLOT_MAYBE);
    struct suspect *entry = add_to(&marker.suspects, sizeof *entry);
    if (entry)
        *entry = (struct suspect){ *block, marker.current.holder };
}

HOT_INLINE void follow_to_lost(const struct block *block, enum slot_state state)
{
    if (marker.phase == PHASE_COLLECTING && state == SLOT_INDIRECT) {
        judge(block, VERDICT_INDIRECT, marker.current.holder, 0);
        push_block(block, 0, marker.current.holder);
    } else if (marker.phase == PHASE_GROUPING && (state == SLOT_LIVE || state == SLOT_LEADER) &&
               block->slot != marker.leader) {
        set_state(block->slot, SLOT_INDIRECT);
        marker.has_groups = true;
        if (state == SLOT_LIVE)
            push_block(block, 0, 0);
    }
}

static bool is_among(const struct list *ranges, uintptr_t address)
{
    size_t rank = list_rank(ranges, sizeof(struct range), address);
    return rank && range_has(((const struct range *)ranges->items)[rank - 1], address);
}

HOT_INLINE void follow(const struct block *block, uintptr_t pointer, uintptr_t source)
{
    if (unlikely(marker.holes.count) && is_among(&marker.holes, source))
        return;
    enum slot_state state = slot_state(*block->slot);
    if (marker.phase >= PHASE_GROUPING) {
        follow_to_lost(block, state);
        return;
    }
    if (state != SLOT_LIVE && state != SLOT_MAYBE)
        return;
    if (marker.phase == PHASE_IGNORED) {
        excuse(block);
        return;
    }
    uintptr_t root = marker.current.root ? marker.current.root : source;
    bool reachable = marker.phase == PHASE_REACHABLE;
    enum hold hold =
        !reachable || pointer == block->start ? HOLD_FIRM : interior_hold(block, pointer, source);
    if (unlikely(marker.unsure.count) && reachable && hold == HOLD_FIRM && is_among(&marker.unsure, source))
        hold = HOLD_POSSIBLE;
    if (unlikely(debug.explains) && hold != HOLD_NONE)
        explain_note_pointer(block, pointer, source, marker.current.root);
    if (hold == HOLD_FIRM) {
        judge(block, reachable ? VERDICT_REACHABLE : VERDICT_POSSIBLE, marker.current.holder,
              reachable ? root : 0);
        push_block(block, root, slot_context(*block->slot));
    } else if (hold == HOLD_POSSIBLE && state == SLOT_LIVE) {
        suspect(block);
    }
}

/* A pool's block keeps the heap block that it lies in alive. */
static bool follow_into_pool(uintptr_t pointer, uintptr_t source)
{
    struct block block;
    if (!blocks_find_in_pool(pointer, &block))
        return false;
    follow(&block, pointer, source);
    if (blocks_find(pointer, &block))
        follow(&block, block.start, source);
    return true;
}

static void follow_to_device(const struct block *block, uintptr_t source)
{
    follow(block, block->start, source);
}

HOT_INLINE void read_plain_pointers(void)
{
    uintptr_t lowest = block_map.lowest;
    uintptr_t span = block_map.span;
    if (marker.has_pools || marker.has_devices) {
        lowest = 1;
        span = UINTPTR_MAX;
    }
    for (uintptr_t at = marker.current.range.start, end = marker.current.range.end; at < end;
         at += sizeof at) {
        uintptr_t pointer = word_at(at);
        if (pointer - lowest >= span)
            continue;
        marker.current.range.start = at;
        atomic_signal_fence(memory_order_seq_cst);
        if (unlikely(marker.has_devices)) {
            devices_find(pointer, at, marker.current.root, follow_to_device);
            if (!marker.has_pools && pointer - block_map.lowest >= block_map.span)
                continue;
        }
        struct block block;
        if (!(unlikely(marker.has_pools) && follow_into_pool(pointer, at)) && blocks_find(pointer, &block))
            follow(&block, pointer, at);
    }
}

static void follow_disguised(uintptr_t pointer, uintptr_t source, bool is_tagged)
{
    /* Only close to the start, or random data would cast doubt on every large leak. */
    enum { MEMBER_REACH = 256 };
    struct block block;
    if (marker.has_pools && blocks_find_in_pool(pointer, &block) && block.start == pointer)
        follow_into_pool(pointer, source);
    else if (block_map_find(pointer, &block) ||
             (is_tagged && pointer >> 32 && block_map_preceding(pointer, MEMBER_REACH, &block) &&
              pointer - block.start < block.size))
        follow(&block, pointer, source);
}

/* An unaligned pointer may reach past the last whole word of a range. */
static uintptr_t word_after(uintptr_t end)
{
    const struct mapping *mapping = end % page_size ? NULL : mapping_at(end);
    bool is_memory = mapping && mapping->readable && mapping->kind != MAPPING_OTHER;
    return end % page_size || is_memory ? word_at(end) : 0;
}

static void read_disguised_pointers(void)
{
    uintptr_t lowest = marker.has_pools ? 1 : block_map.lowest;
    uintptr_t span = marker.has_pools ? UINTPTR_MAX : block_map.span;
    for (uintptr_t at = marker.current.range.start, end = marker.current.range.end; at < end;
         at += sizeof at) {
        marker.current.range.start = at;
        atomic_signal_fence(memory_order_seq_cst);
        uintptr_t word = word_at(at);
        uintptr_t next = at + sizeof at < end ? word_at(at + sizeof at) : word_after(end);
        if (!(word | next))
            continue;
        uintptr_t readings[DISGUISES];
        disguised_readings(word, next, readings);
#pragma GCC unroll 16
        for (size_t i = 0; i < DISGUISES; i++)
            if (unlikely(readings[i] - lowest < span))
                follow_disguised(readings[i], at, i < TAGGED_DISGUISES && word >> 47);
    }
}

HOT_INLINE void read_current(void)
{
    if (unlikely(marker.current.was_read)) {
        read_disguised_pointers();
        return;
    }
    if (unlikely(marker.looks_closely))
        push(
            marker.current.range,
            &(struct work){ .root = marker.current.root, .holder = marker.current.holder, .was_read = true });
    read_plain_pointers();
}

static void read_frontier(void *unused)
{
    (void)unused;
    for (read_current(); marker.frontier.count; read_current()) {
        struct work *top = (struct work *)marker.frontier.items + marker.frontier.count - 1;
        marker.current = *top;
        if (unlikely(top->range.end - top->range.start > SLICE))
            marker.current.range.end = top->range.start += SLICE;
        else
            marker.frontier.count--;
        marker.bytes_read +=
            marker.current.was_read ? 0 : marker.current.range.end - marker.current.range.start;
        atomic_signal_fence(memory_order_seq_cst);
    }
    marker.current.range = (struct range){ 0 };
}

static void drain(void)
{
    struct range *range = &marker.current.range;
    /* The fault is in the range itself, or in a block that one of its words points into. */
    for (uintptr_t fault; marker.frontier.count || range->end;)
        if (!guard_call(read_frontier, NULL, &fault))
            range->start =
                range_has(*range, fault) ? align_up(fault + 1, page_size) : range->start + sizeof fault;
}

static void note_block(const struct block *block, void *unused)
{
    (void)unused;
    if (unlikely(slot_state(*block->slot) == SLOT_EARLY))
        set_state(block->slot, SLOT_LIVE);
    bool ignored = slot_state(*block->slot) == SLOT_IGNORED;
    marker.unjudged += !ignored;
    struct block *entry =
        ignored || (*block->slot & SLOT_KEPT) ? add_to(&marker.special, sizeof *entry) : NULL;
    if (entry)
        *entry = *block;
}

void mark_begin(bool others_run)
{
    marker = (struct marker){ .others_run = others_run, .reads_slack = allocator.slack_is_used };
    marker.incomplete |= !blocks_open(note_block);
    marker.has_pools = blocks_of_pools()->count;
    marker.has_devices = devices_exist();
}

void mark_add_root(struct range range, uintptr_t root)
{
    push_around_pools(range, NULL, &(struct work){ .root = root });
    struct work *kept = add_to(&marker.roots, sizeof *kept);
    if (kept)
        *kept = (struct work){ range, root, .was_read = true };
}

static void add_range(struct list *list, struct range range)
{
    struct range *item = add_to(list, sizeof *item);
    if (item)
        *item = range;
}

void mark_add_doubtful_root(struct range range)
{
    add_range(&marker.doubtful, range);
}

void mark_add_unsure(struct range range)
{
    add_range(&marker.unsure, range);
}

void mark_add_hole(struct range range)
{
    add_range(&marker.holes, range);
}

void mark_follow_roots(void)
{
    list_sort(&marker.holes, sizeof(struct range));
    list_sort(&marker.unsure, sizeof(struct range));
    drain();
}

static bool is_unjudged(const struct block *block)
{
    return slot_state(*block->slot) == SLOT_LIVE || slot_state(*block->slot) == SLOT_MAYBE;
}

bool mark_has_reached_all(void)
{
    size_t expected = 0;
    for (size_t i = 0; i < marker.special.count; i++)
        expected += is_unjudged((const struct block *)marker.special.items + i);
    return marker.unjudged <= expected;
}

static void judge_special(void)
{
    marker.phase = PHASE_IGNORED;
    const struct block *blocks = marker.special.items;
    for (size_t i = 0; i < marker.special.count; i++) {
        if (slot_state(*blocks[i].slot) == SLOT_IGNORED)
            push_block(&blocks[i], 0, 0);
        else if (is_unjudged(&blocks[i])) /* Not followed: it may be an ended thread's storage. */
            judge(&blocks[i], VERDICT_REACHABLE, 0, 0);
    }
    drain();
}

static void judge_suspects(void)
{
    marker.phase = PHASE_POSSIBLE;
    const struct suspect *suspects = marker.suspects.items;
    for (size_t i = 0; i < marker.suspects.count; i++) {
        const struct block *block = &suspects[i].block;
        if (!is_unjudged(block))
            continue;
        judge(block, VERDICT_POSSIBLE, suspects[i].holder, 0);
        push_block(block, 0, slot_context(*block->slot));
        drain();
    }
    marker.suspects.count = 0;
}

static void follow_doubtful_roots(void)
{
    for (size_t i = 0; i < marker.doubtful.count; i++)
        push(((const struct range *)marker.doubtful.items)[i], &(struct work){ 0 });
    drain();
}

static void look_again_at(const struct block *block, void *unused)
{
    (void)unused;
    bool was_read = slot_state(*block->slot) == SLOT_JUDGED || slot_state(*block->slot) == SLOT_IGNORED;
    if (!was_read || !marker.unjudged)
        return;
    push_contents(block, (struct work){
                             .root = PLACE_UNKNOWN, .holder = slot_context(*block->slot), .was_read = true });
    if (marker.frontier.count >= BLOCKS_AT_ONCE)
        drain();
}

/* Reads all that is in use once more, for disguised pointers to the blocks that seem lost. */
static void look_again(void)
{
    marker.phase = PHASE_REACHABLE;
    marker.looks_closely = true;
    const struct work *roots = marker.roots.items;
    for (size_t i = 0; i < marker.roots.count; i++)
        push_around_pools(roots[i].range, NULL, &roots[i]);
    drain();
    blocks_each(look_again_at);
    drain();
    judge_suspects();
    marker.looks_closely = false;
}

static void group_lost(const struct block *block, void *unused)
{
    (void)unused;
    if (slot_state(*block->slot) != SLOT_LIVE)
        return;
    set_state(block->slot, SLOT_LEADER);
    marker.leader = block->slot;
    push_block(block, 0, 0);
    drain();
}

static void collect_lost(const struct block *block, void *unused)
{
    (void)unused;
    if (slot_state(*block->slot) != SLOT_LEADER)
        return;
    judge(block, VERDICT_DEFINITE, 0, 0);
    if (!marker.has_groups)
        return;
    push_block(block, 0, slot_context(*block->slot));
    drain();
}

bool mark_judge_rest(void)
{
    judge_special();
    judge_suspects();
    follow_doubtful_roots();
    if (marker.unjudged)
        look_again();
    if (marker.unjudged || marker.others_run) {
        marker.phase = PHASE_GROUPING;
        blocks_each(group_lost);
        marker.phase = PHASE_COLLECTING;
        blocks_each(collect_lost);
    }
    INVARIANT(marker.others_run || marker.incomplete || !marker.frontier.count);
    return !marker.incomplete;
}

uint64_t mark_bytes_read(void)
{
    return marker.bytes_read;
}

static void restore_block(const struct block *block, void *unused)
{
    (void)unused;
    if (slot_state(*block->slot) != SLOT_IGNORED)
        set_state(block->slot, SLOT_LIVE);
}

void mark_end(bool restore)
{
    if (restore)
        blocks_each(restore_block);
    blocks_close();
    list_clear(&marker.frontier);
    list_clear(&marker.roots);
    list_clear(&marker.doubtful);
    list_clear(&marker.holes);
    list_clear(&marker.unsure);
    list_clear(&marker.suspects);
    list_clear(&marker.special);
}
