#include "runtime/scan/marker.h"

#include "freestanding/disguised.h"
#include "runtime/core/pages.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/linked.h"
#include "runtime/memory/guard.h"
#include "runtime/scan/blocks.h"
#include "runtime/scan/explain.h"
#include "runtime/scan/graph.h"
#include "runtime/scan/interior.h"
#include "runtime/scan/python.h"

struct marker marker;

void marker_push_around_pools(struct range range, const uint64_t *own_slot, const struct work *like)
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

void marker_push_written(struct range range, void *like)
{
    marker_push_around_pools(range, NULL, like);
}

struct measurement {
    uintptr_t start;
    size_t size;
};

static void measure(void *argument)
{
    struct measurement *block = argument;
    size_t size = block->size;
    if (!linked.secondary || !allocator_has_mapped(block->start))
        size = allocator_size_in_use(block->start, size);
    else if (linked.secondary_size)
        size = greater(size, linked.secondary_size((void *)block->start));
    /* No allocator rounds up further, so a larger answer comes from an overwritten header. */
    block->size = lesser(size, 2 * block->size + 2 * page_size);
}

uintptr_t marker_end_with_slack(const struct block *block)
{
    struct measurement measured = { block->start, block->size };
    bool is_in_pool =
        slot_family(*block->slot) == FAMILY_INTERPRETER || block->slot != block_map_slot(block->start);
    if (!is_in_pool)
        guard_call(measure, &measured, NULL);
    return block->start + measured.size;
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
    } else if (marker.phase == PHASE_PROBING) {
        marker.has_met_unjudged |= state == SLOT_LIVE || state == SLOT_MAYBE;
    }
}

static bool is_among(const struct list *ranges, uintptr_t address)
{
    size_t rank = list_rank(ranges, sizeof(struct range), address);
    return rank && range_has(((const struct range *)ranges->items)[rank - 1], address);
}

HOT_INLINE enum hold hold_of(const struct block *block, uintptr_t pointer, uintptr_t source)
{
    enum hold hold = pointer == block->start ? HOLD_FIRM : interior_hold(block, pointer, source);
    return unlikely(marker.unsure.count) && hold == HOLD_FIRM && is_among(&marker.unsure, source)
               ? HOLD_POSSIBLE
               : hold;
}

COLD static void follow_to_inherited(const struct block *block, uintptr_t pointer, uintptr_t source)
{
    if (marker.phase == PHASE_REACHABLE && hold_of(block, pointer, source) == HOLD_FIRM)
        marker.meet_inherited(block, marker.current.root ? marker.current.root : source);
}

/* Listing the blocks later finds neither the pointers in roots nor disguised ones. Random data can pass for
 * the latter, so they count only for a block that nothing else has reached. */
static void add_to_graph(const struct block *block, uintptr_t pointer, uintptr_t source)
{
    enum slot_state state = slot_state(*block->slot);
    if (marker.phase == PHASE_IGNORED || hold_of(block, pointer, source) == HOLD_NONE ||
        (marker.current.was_read && state != SLOT_LIVE && state != SLOT_MAYBE))
        return;
    if (marker.current.holder)
        graph_add_disguised(block, source);
    else
        graph_add_root(block, pointer, source, marker.current.root);
}

HOT_INLINE void follow(const struct block *block, uintptr_t pointer, uintptr_t source)
{
    if (unlikely(marker.holes.count) && is_among(&marker.holes, source))
        return;
    if (unlikely(python_has_blocks) && !(pointer = python_pointer(block, pointer)))
        return;
    if (unlikely(slot_context(*block->slot) < marker.first_own)) {
        follow_to_inherited(block, pointer, source);
        return;
    }
    enum slot_state state = slot_state(*block->slot);
    if (marker.phase >= PHASE_GROUPING) {
        if (marker.phase == PHASE_LISTING)
            graph_add_pointer(block, pointer, source);
        else
            follow_to_lost(block, state);
        return;
    }
    if (unlikely(!marker.current.holder || marker.current.was_read) && marker.makes_graph)
        add_to_graph(block, pointer, source);
    if (state != SLOT_LIVE && state != SLOT_MAYBE)
        return;
    if (marker.phase == PHASE_IGNORED) {
        excuse(block);
        return;
    }
    uintptr_t root = marker.current.root ? marker.current.root : source;
    bool reachable = marker.phase == PHASE_REACHABLE;
    enum hold hold = reachable ? hold_of(block, pointer, source) : HOLD_FIRM;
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

/* The fault is in the range itself, or in a block that one of its words points into. */
static void read_guarded(void (*read)(void *))
{
    struct range *range = &marker.current.range;
    for (uintptr_t fault; !guard_call(read, NULL, &fault);)
        range->start =
            range_has(*range, fault) ? align_up(fault + 1, page_size) : range->start + sizeof fault;
}

void marker_drain(void)
{
    if (marker.frontier.count)
        read_guarded(read_frontier);
}

void marker_read_block(const struct block *block)
{
    push_block(block, 0, 0);
    marker_drain();
}

/* It is proved once for each page, which is far quicker than to guard each block. */
HOT_INLINE bool is_surely_readable(uintptr_t address)
{
    char byte;
    if (address / SMALLEST_PAGE != marker.readable_page && guard_copy(&byte, address, sizeof byte))
        marker.readable_page = address / SMALLEST_PAGE;
    return address / SMALLEST_PAGE == marker.readable_page && !marker.others_run;
}

void marker_list_block(const struct block *block)
{
    uintptr_t end = block->start + align_down(block->size, sizeof(uintptr_t));
    bool is_plain = !(marker.has_pools | marker.has_devices | marker.reads_slack | marker.holes.count) &&
                    block->size <= SMALLEST_PAGE;
    if (end == block->start && is_plain)
        return;
    if (!is_plain || !is_surely_readable(block->start) || !is_surely_readable(end - 1)) {
        marker_read_block(block);
        return;
    }
    for (uintptr_t at = block->start; at < end; at += sizeof at) {
        uintptr_t pointer = word_at(at);
        struct block target;
        if (pointer - block_map.lowest < block_map.span && blocks_find(pointer, &target))
            graph_add_pointer(&target, pointer, at);
    }
}

uintptr_t marker_first_word(const struct block *block)
{
    uintptr_t word = 0;
    if (!block->start || block->size < sizeof word)
        return 0;
    return is_surely_readable(block->start)               ? word_at(block->start)
           : guard_copy(&word, block->start, sizeof word) ? word
                                                          : 0;
}

static void read_only_current(void *unused)
{
    (void)unused;
    read_current();
    marker.current.range = (struct range){ 0 };
}

void marker_drain_roots_first(void)
{
    enum { MOST_WAITING = 16384 };
    struct list roots = marker.frontier;
    marker.frontier = (struct list){ 0 };
    for (struct work *root = roots.items; root && root < (struct work *)roots.items + roots.count; root++) {
        marker.bytes_read += root->range.end - root->range.start;
        for (; root->range.start < root->range.end; root->range.start += SLICE) {
            marker.current = *root;
            marker.current.range.end = lesser(root->range.end, root->range.start + SLICE);
            read_guarded(read_only_current);
            if (marker.frontier.count > MOST_WAITING)
                marker_drain();
        }
    }
    list_clear(&roots);
    marker_drain();
}
