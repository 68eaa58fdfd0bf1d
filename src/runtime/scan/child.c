#include "runtime/scan/child.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/core/pages.h"
#include "runtime/gpu/objects.h"
#include "runtime/modes/pools.h"
#include "runtime/scan/blocks.h"
#include "runtime/scan/kernel_roots.h"
#include "runtime/scan/mark.h"
#include "runtime/scan/marker.h"
#include "runtime/scan/own_pages.h"
#include "runtime/scan/roots.h"

/* What the search may spend on memory that the child has not written. */
enum { OLD_BLOCK_LIMIT = 4096, OLD_BYTE_LIMIT = 1 << 20, LARGEST_OLD_RANGE = 64 << 10 };

/* An inherited block that is known to be reachable. */
struct reached {
    struct block block;
    uintptr_t root;
};

static struct search {
    struct list own;       /* Of blocks, sorted. */
    struct list written;   /* The same, of the inherited ones that may lie on written pages. */
    struct list old_roots; /* Of ranges. */
    struct list queue;     /* Of struct reached. */
    uintptr_t *seen;       /* A hash set of the starts of those. */
    size_t seen_capacity;
    size_t old_blocks, old_bytes;
    uintptr_t swept; /* Blocks that start before this are in `written`, if they belong there. */
    bool incomplete;
} search;

static bool has_resized_inherited;

static bool is_inherited(uint64_t slot)
{
    return slot_context(slot) < ledger.first_context;
}

static void notice_resizing(struct lane *lane, struct counted_block *block)
{
    if (is_inherited(block->slot) && lane->moving.end == block->address)
        has_resized_inherited = true;
}

const struct block_mode child_scan_mode = { .take = notice_resizing };

void child_scan_note_birth(void)
{
    has_resized_inherited = false;
    own_pages_note_birth();
}

static void keep(struct list *list, const void *item, size_t size)
{
    search.incomplete |= !list_push(list, item, size);
}

static void keep_if_own(const struct block *block, void *unused)
{
    (void)unused;
    if (!is_inherited(*block->slot))
        keep(&search.own, block, sizeof *block);
}

static void keep_if_inherited(const struct block *block, void *unused)
{
    (void)unused;
    if (is_inherited(*block->slot))
        keep(&search.written, block, sizeof *block);
}

/* To allocate a block is to write its slot, so the written parts of the block map have all the child's own.
 */
static void find_blocks(struct range written, void *unused)
{
    block_map_each_described_in(written, keep_if_own, unused);
    struct block reaching_in;
    if (block_map_last_in((struct range){ search.swept, written.start }, &reaching_in))
        keep_if_inherited(&reaching_in, unused);
    block_map_each(written, keep_if_inherited, unused);
    search.swept = written.end;
}

static struct range extent_of(const struct block *block)
{
    return (struct range){ block->start,
                           marker.reads_slack ? marker_end_with_slack(block) : block->start + block->size };
}

static void queue_inherited(const struct block *block, uintptr_t root)
{
    size_t index = hash_mix(0, block->start) % search.seen_capacity;
    for (; search.seen[index]; index = (index + 1) % search.seen_capacity)
        if (search.seen[index] == block->start)
            return;
    if (!own_pages_overlap((struct range){ block->start, block->start + block->size })) {
        if (search.old_blocks == OLD_BLOCK_LIMIT)
            return;
        search.old_blocks++;
    }
    search.seen[index] = block->start;
    keep(&search.queue, &(struct reached){ *block, root }, sizeof(struct reached));
}

static void mark_written_root(struct range range, void *unused)
{
    (void)unused;
    mark_add_root(range, 0);
}

static void take_root(struct range range, void *unused)
{
    own_pages_each(range, mark_written_root, unused);
    keep(&search.old_roots, &range, sizeof range);
}

static bool can_afford(struct range range)
{
    size_t size = range.end - range.start;
    bool can = size <= LARGEST_OLD_RANGE && search.old_bytes + size <= OLD_BYTE_LIMIT;
    search.old_bytes += can ? size : 0;
    return can;
}

/* Breadth first, since a long list would use up a search in depth. */
static void follow_inherited(void)
{
    const struct range *roots = search.old_roots.items;
    for (size_t i = 0; i < search.old_roots.count && search.old_bytes < OLD_BYTE_LIMIT / 2; i++) {
        if (can_afford(roots[i]))
            push(roots[i], &(struct work){ 0 });
        marker_drain();
    }
    for (size_t i = 0; i < search.queue.count && !mark_has_reached_all(); i++) {
        struct reached reached = ((const struct reached *)search.queue.items)[i];
        struct work like = { .root = reached.root, .holder = slot_context(*reached.block.slot) };
        struct range extent = extent_of(&reached.block);
        if (can_afford(extent))
            push(extent, &like);
        else
            own_pages_each(extent, marker_push_written, &like);
        marker_drain();
    }
}

/* Whether an inherited block points in any way to one of the child's that has not been reached. */
static bool inherited_may_hold_rest(void)
{
    if (mark_has_reached_all())
        return false;
    marker.phase = PHASE_PROBING;
    marker.looks_closely = true;
    marker.has_met_unjudged = false;
    const struct block *blocks = search.written.items;
    for (size_t i = 0; i < search.written.count && !marker.has_met_unjudged; i++) {
        own_pages_each(extent_of(&blocks[i]), marker_push_written, &(struct work){ 0 });
        marker_drain();
    }
    marker.looks_closely = false;
    marker.phase = PHASE_REACHABLE;
    return marker.has_met_unjudged;
}

static bool judge_own_blocks(const struct origin *origin)
{
    marker.first_own = ledger.first_context;
    marker.meet_inherited = queue_inherited;
    if (!roots_mark(origin, take_root) || !(mark_has_reached_all() || kernel_roots_mark()))
        return false;
    if (inherited_may_hold_rest()) {
        follow_inherited();
        DEBUG_LOG("followed %zu inherited blocks; %zu of the child's %zu are not reached", search.queue.count,
                  marker.unjudged, search.own.count);
        if (inherited_may_hold_rest())
            return false;
    }
    return (!has_resized_inherited || mark_has_reached_all()) && mark_judge_rest() && !search.incomplete;
}

static bool open_search(void)
{
    if (!own_pages_open())
        return false;
    own_pages_each((struct range){ 0, UINTPTR_MAX }, find_blocks, NULL);
    list_sort(&search.own, sizeof(struct block));
    search.seen_capacity = 2 * (search.written.count + OLD_BLOCK_LIMIT);
    search.seen = pages_take(search.seen_capacity * sizeof *search.seen);
    return search.seen && !search.incomplete;
}

static void close_search(void)
{
    own_pages_close();
    list_clear(&search.own);
    list_clear(&search.written);
    list_clear(&search.old_roots);
    list_clear(&search.queue);
    pages_give(search.seen, search.seen_capacity * sizeof *search.seen);
    search = (struct search){ 0 };
}

static void note_pool_block(const struct block *block, void *has_pools)
{
    (void)block;
    *(bool *)has_pools = true;
}

bool child_scan(const struct origin *origin)
{
    /* A pool or a driver may hand out an address that the parent already had. */
    bool has_pools = false;
    pools_each(note_pool_block, &has_pools);
    bool is_settled = !has_pools && !objects_exist() && !debug.explains && open_search();
    if (is_settled) {
        blocks_narrow_to(&search.own, &search.written);
        mark_begin(false);
        is_settled = judge_own_blocks(origin);
        if (is_settled)
            findings_log(false);
        mark_end(!is_settled);
        kernel_roots_clear();
        findings_clear();
    }
    close_search();
    return is_settled;
}
