#include "runtime/memory/regions.h"

#include "runtime/core/debug.h"
#include "runtime/core/lock.h"
#include "runtime/heap/sites.h"

/* The regions are apart, and form a treap: a search tree by address, which random priorities keep about
 * log n deep. */
struct node {
    struct mapped_region region;
    struct node *lower, *higher;
};

static struct node *root;

static uint64_t priority(const struct node *node)
{
    return hash_mix(hash_mix(0, (uintptr_t)node), 0);
}

/* `below` gets the regions that start below the address. */
static void split(struct node *tree, uintptr_t address, struct node **below, struct node **rest)
{
    while (tree) {
        if (tree->region.range.start < address) {
            *below = tree;
            below = &tree->higher;
            tree = *below;
        } else {
            *rest = tree;
            rest = &tree->lower;
            tree = *rest;
        }
    }
    *below = *rest = NULL;
}

static struct node *join(struct node *below, struct node *above)
{
    struct node *tree;
    struct node **link = &tree;
    while (below && above) {
        if (priority(below) > priority(above)) {
            *link = below;
            link = &below->higher;
            below = *link;
        } else {
            *link = above;
            link = &above->lower;
            above = *link;
        }
    }
    *link = below ? below : above;
    return tree;
}

/* The region that starts last at or below the address. */
static struct mapped_region *preceding(uintptr_t address)
{
    struct mapped_region *found = NULL;
    for (struct node *node = root; node;) {
        bool is_candidate = node->region.range.start <= address;
        found = is_candidate ? &node->region : found;
        node = is_candidate ? node->higher : node->lower;
    }
    return found;
}

static void insert(struct mapped_region region)
{
    INVARIANT(region.range.start < region.range.end && !regions_find(region.range.start) &&
              !regions_find(region.range.end - 1));
    struct node *node = pages_take(sizeof *node);
    if (!node)
        return;
    node->region = region;
    struct node *below;
    struct node *above;
    split(root, region.range.start, &below, &above);
    root = join(join(below, node), above);
}

static void erase(uintptr_t start)
{
    struct node **link = &root;
    while ((*link)->region.range.start != start)
        link = start < (*link)->region.range.start ? &(*link)->lower : &(*link)->higher;
    struct node *node = *link;
    *link = join(node->lower, node->higher);
    pages_give(node, sizeof *node);
}

static void cut_out(struct range range)
{
    for (struct mapped_region *region;
         (region = preceding(range.end - 1)) && region->range.end > range.start;) {
        struct mapped_region upper = *region;
        upper.range.start = range.end;
        if (region->range.start < range.start)
            region->range.end = range.start;
        else
            erase(region->range.start);
        if (upper.range.start < upper.range.end)
            insert(upper);
    }
}

static void put(struct mapped_region region)
{
    LOCK_TABLES;
    cut_out(region.range);
    struct mapped_region *above = preceding(region.range.end);
    struct mapped_region *below = preceding(region.range.start);
    if (above && above->context == region.context && above->range.start == region.range.end)
        above->range.start = region.range.start;
    else if (below && below->context == region.context && below->range.end == region.range.start)
        below->range.end = region.range.end;
    else
        insert(region);
}

void regions_add(struct call call, enum ledger_function function, struct range range)
{
    KEEP_ERRNO;
    struct lane *lane = range.start < range.end && policy.explains_memory ? lane_enter(call) : NULL;
    if (!lane)
        return;
    uint32_t context = slot_context(site_of_call(lane, call, function).label);
    bool is_new;
    uint32_t row = context ? site_side_row(lane, context, SIDE_ROW_MAPPED, &is_new) : 0;
    if (row) {
        ledger_row_at(row)->allocations++;
        ledger_row_at(row)->allocated += range.end - range.start;
        put((struct mapped_region){ range, context, row,
                                    function == FUNCTION_SBRK || function == FUNCTION_BRK });
    }
    lane_leave(lane);
}

void regions_remove(struct range range)
{
    if (!root || range.start >= range.end || gate.generation == GATE_CLOSED)
        return;
    KEEP_ERRNO;
    LOCK_TABLES;
    cut_out(range);
}

const struct mapped_region *regions_find(uintptr_t address)
{
    const struct mapped_region *region = preceding(address);
    return region && range_has(region->range, address) ? region : NULL;
}

uint32_t regions_context_at(uintptr_t address)
{
    const struct mapped_region *region = regions_find(address);
    return region ? region->context : 0;
}

const struct mapped_region *regions_below(const struct mapped_region *region)
{
    return !region ? preceding(UINTPTR_MAX) : region->range.start ? preceding(region->range.start - 1) : NULL;
}
