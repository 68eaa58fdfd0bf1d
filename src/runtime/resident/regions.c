#include "runtime/resident/regions.h"

#include "runtime/core/lock.h"
#include "runtime/heap/sites.h"

#include <string.h>

/* The kernel hands out addresses from the top down, so in this order most new regions go at the end. */
static struct list regions;

static struct mapped_region *region_at(size_t index)
{
    return (struct mapped_region *)regions.items + index;
}

/* How many regions lie wholly at or above the address. */
static size_t count_above(uintptr_t address)
{
    size_t low = 0;
    for (size_t high = regions.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (region_at(middle)->range.start >= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert(size_t index, struct mapped_region region)
{
    if (!list_add(&regions, sizeof region))
        return;
    memmove(region_at(index + 1), region_at(index), (regions.count - 1 - index) * sizeof region);
    *region_at(index) = region;
}

static void erase(size_t first, size_t end)
{
    if (first < end)
        memmove(region_at(first), region_at(end), (regions.count - end) * sizeof(struct mapped_region));
    regions.count -= end - first;
}

/* Returns the index that a region in the range would have. */
static size_t cut_out(struct range range)
{
    size_t first = count_above(range.end);
    if (first < regions.count && region_at(first)->range.end > range.end) {
        struct mapped_region lower = *region_at(first);
        region_at(first++)->range.start = range.end;
        lower.range.end = range.start;
        if (lower.range.start < lower.range.end)
            insert(first, lower);
    }
    size_t end = greater(count_above(range.start), first);
    erase(first, end);
    if (first < regions.count && region_at(first)->range.end > range.start)
        region_at(first)->range.end = range.start;
    return first;
}

static void put(struct mapped_region region)
{
    LOCK_TABLES;
    size_t index = cut_out(region.range);
    struct mapped_region *above = index ? region_at(index - 1) : NULL;
    struct mapped_region *below = index < regions.count ? region_at(index) : NULL;
    if (above && above->context == region.context && above->range.start == region.range.end)
        above->range.start = region.range.start;
    else if (below && below->context == region.context && below->range.end == region.range.start)
        below->range.end = region.range.end;
    else
        insert(index, region);
}

void regions_add(struct call call, enum ledger_function function, struct range range)
{
    KEEP_ERRNO;
    struct lane *lane =
        range.start < range.end && !session_has(SESSION_VALGRIND_MODE) ? lane_enter(call) : NULL;
    if (!lane)
        return;
    uint32_t context = slot_context(site_of_call(lane, call, function).label);
    bool is_new;
    uint32_t row = context ? site_side_row(lane, context, SIDE_ROW_MAPPED, &is_new) : 0;
    if (row) {
        journal_row(row)->allocations++;
        journal_row(row)->allocated += range.end - range.start;
        put((struct mapped_region){ range, context, row,
                                    function == FUNCTION_SBRK || function == FUNCTION_BRK });
    }
    lane_leave(lane);
}

void regions_remove(struct range range)
{
    if (!regions.count || range.start >= range.end || gate.generation == GATE_CLOSED)
        return;
    KEEP_ERRNO;
    LOCK_TABLES;
    cut_out(range);
}

uint32_t regions_context_at(uintptr_t address)
{
    size_t index = count_above(address + 1);
    return index < regions.count && range_has(region_at(index)->range, address) ? region_at(index)->context
                                                                                : 0;
}

const struct mapped_region *regions_find(uintptr_t address)
{
    size_t index = count_above(address + 1);
    return index < regions.count && range_has(region_at(index)->range, address) ? region_at(index) : NULL;
}

const struct list *regions_all(void)
{
    return &regions;
}
