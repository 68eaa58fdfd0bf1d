#include "runtime/scan/blocks.h"

#include "runtime/modes/pools.h"
#include "runtime/scan/devices.h"

/* Up to this size a block's start is found by looking back through the shadow; larger ones are indexed. */
enum { SMALL_BLOCK = 512, RECENT_COUNT = 16384, RECENT_SPACING = 4096 };

static struct list large_starts;
/* The starts of large blocks that were last found, by the address in them. Arenas get millions of such
 * pointers. */
static uintptr_t recent_starts[RECENT_COUNT];
static struct list pool_blocks;
static void (*first_visit)(const struct block *, void *);
static const struct list *only_visited, *also_known;
static bool incomplete;

void blocks_narrow_to(const struct list *visited, const struct list *known)
{
    only_visited = visited;
    also_known = known;
}

static void index_if_large(const struct block *block, void *unused)
{
    (void)unused;
    if (block->size > SMALL_BLOCK)
        incomplete |= !list_push(&large_starts, &block->start, sizeof block->start);
}

static void index_heap_block(const struct block *block, void *unused)
{
    index_if_large(block, unused);
    first_visit(block, unused);
}

static void index_pool_block(const struct block *block, void *unused)
{
    (void)unused;
    incomplete |= !list_push(&pool_blocks, block, sizeof *block);
}

static void each_listed(const struct list *list, void (*visit)(const struct block *, void *))
{
    for (size_t i = 0; i < list->count; i++)
        visit((const struct block *)list->items + i, NULL);
}

static void each_heap_block(void (*visit)(const struct block *, void *))
{
    if (only_visited)
        each_listed(only_visited, visit);
    else
        block_map_each((struct range){ 0, UINTPTR_MAX }, visit, NULL);
}

bool blocks_open(void (*visit)(const struct block *, void *))
{
    incomplete = false;
    first_visit = visit;
    pools_each(index_pool_block, NULL);
    list_sort(&pool_blocks, sizeof(struct block));
    each_heap_block(index_heap_block);
    if (also_known) {
        each_listed(also_known, index_if_large);
        list_sort(&large_starts, sizeof(uintptr_t));
    }
    each_listed(&pool_blocks, visit);
    incomplete |= !devices_open();
    devices_each(visit);
    return !incomplete;
}

void blocks_close(void)
{
    blocks_narrow_to(NULL, NULL);
    list_clear(&large_starts);
    list_clear(&pool_blocks);
    devices_close();
}

void blocks_each(void (*visit)(const struct block *, void *))
{
    each_heap_block(visit);
    each_listed(&pool_blocks, visit);
    devices_each(visit);
}

/* `new T[0]` gives the address just past its cookie, which is all that the block holds. */
static bool covers(const struct block *block, uintptr_t address)
{
    size_t offset = address - block->start;
    return offset < block->size || offset == 0 ||
           (offset == block->size && offset == sizeof(size_t) &&
            slot_family(*block->slot) == FAMILY_NEW_ARRAY);
}

bool blocks_find_inside(uintptr_t address, struct block *block)
{
    uintptr_t *recent = &recent_starts[address / RECENT_SPACING % RECENT_COUNT];
    if (*recent && *recent < address && block_map_find(*recent, block) && covers(block, address))
        return true;
    if (block_map_shadow(address, false) || block_map_shadow(address - SMALL_BLOCK, false))
        if (block_map_preceding(address, SMALL_BLOCK, block))
            return covers(block, address);
    size_t rank = list_rank(&large_starts, sizeof(uintptr_t), address);
    if (!rank)
        return false;
    *recent = ((uintptr_t *)large_starts.items)[rank - 1];
    return block_map_find(*recent, block) && covers(block, address);
}

const struct list *blocks_of_pools(void)
{
    return &pool_blocks;
}

bool blocks_find_in_pool(uintptr_t address, struct block *block)
{
    size_t rank = list_rank(&pool_blocks, sizeof *block, address);
    if (rank)
        *block = ((const struct block *)pool_blocks.items)[rank - 1];
    return rank && covers(block, address);
}
