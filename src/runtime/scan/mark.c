#include "runtime/scan/mark.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/linked.h"
#include "runtime/libc/places.h"
#include "runtime/scan/blocks.h"
#include "runtime/scan/graph.h"
#include "runtime/scan/marker.h"
#include "runtime/scan/python.h"

enum { BLOCKS_AT_ONCE = 256 };

static void note_block(const struct block *block, void *unused)
{
    (void)unused;
    if (unlikely(slot_state(*block->slot) == SLOT_EARLY))
        set_state(block->slot, SLOT_LIVE);
    bool ignored = slot_state(*block->slot) == SLOT_IGNORED;
    marker.unjudged += !ignored;
    marker.block_count++;
    *(slot_context(*block->slot) < ledger.first_context ? &marker.inherited_bytes : &marker.own_bytes) +=
        block->size;
    struct block *entry =
        ignored || (*block->slot & SLOT_KEPT) ? add_to(&marker.special, sizeof *entry) : NULL;
    if (entry)
        *entry = *block;
}

void mark_begin(bool others_run)
{
    marker = (struct marker){ .others_run = others_run,
                              .reads_slack = allocator.slack_is_used || linked.secondary_size };
    marker.incomplete |= !blocks_open(note_block);
    marker.has_pools = blocks_of_pools()->count;
    marker.has_devices = devices_exist();
}

void mark_add_root(struct range range, uintptr_t root)
{
    marker_push_around_pools(range, NULL, &(struct work){ .root = root });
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
    marker_drain_roots_first();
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
    marker_drain();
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
        marker_drain();
    }
    marker.suspects.count = 0;
}

static void follow_doubtful_roots(void)
{
    for (size_t i = 0; i < marker.doubtful.count; i++)
        push(((const struct range *)marker.doubtful.items)[i], &(struct work){ 0 });
    marker_drain();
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
        marker_drain();
}

/* Reads all that is in use once more, for disguised pointers to the blocks that seem lost. */
static void look_again(void)
{
    marker.phase = PHASE_REACHABLE;
    marker.looks_closely = true;
    const struct work *roots = marker.roots.items;
    for (size_t i = 0; i < marker.roots.count; i++)
        marker_push_around_pools(roots[i].range, NULL, &roots[i]);
    marker_drain();
    blocks_each(look_again_at);
    marker_drain();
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
    marker_read_block(block);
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
    marker_drain();
}

bool mark_judge_rest(void)
{
    if (python_has_blocks)
        python_mark_leftovers();
    judge_special();
    judge_suspects();
    follow_doubtful_roots();
    if (marker.unjudged)
        look_again();
    bool may_have_lost = marker.unjudged || marker.others_run;
    marker.phase = PHASE_GROUPING;
    if (may_have_lost)
        blocks_each(group_lost);
    graph_list_blocks();
    marker.phase = PHASE_COLLECTING;
    if (may_have_lost)
        blocks_each(collect_lost);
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
