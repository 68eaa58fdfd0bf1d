#include "runtime/resident/heap_pages.h"

#include "runtime/core/pages.h"
#include "runtime/heap/block_map.h"
#include "runtime/memory/mappings.h"
#include "runtime/resident/tally.h"

enum { PINNERS = 32, HEADER = 8, LEAST_UNTOUCHED = 64 << 10 };

struct pinner {
    uintptr_t start;
    uint32_t context;
    uint32_t size;
};

struct sweep {
    struct range range;
    bool shares_pages;
    uintptr_t states_from, states_to;
    uintptr_t page; /* All before it are settled. */
    /* Of the blocks on that page: */
    size_t live, footprint, blocks;
    struct pinner pinners[PINNERS];
    uintptr_t last_blamed; /* That block may lie on the next page too. */
    struct share total;
    uint64_t between;
    struct rest_of_range rest;
};

/* A block can reach from one mapping into the next. */
static struct block unfinished;

static enum page_state state_of_page(struct sweep *sweep)
{
    static uint8_t states[PAGE_STATES_AT_ONCE];
    if (sweep->page >= sweep->states_to) {
        size_t count = lesser((sweep->range.end - sweep->page) / page_size, PAGE_STATES_AT_ONCE);
        mappings_page_states(sweep->page, count, sweep->shares_pages, states);
        sweep->states_from = sweep->page;
        sweep->states_to = sweep->page + count * page_size;
    }
    return states[(sweep->page - sweep->states_from) / page_size];
}

static void blame_pinners(struct sweep *sweep)
{
    size_t empty = page_size - sweep->live;
    for (size_t left = sweep->blocks; left; left--) {
        struct pinner pinner = sweep->pinners[left - 1];
        struct share *share = tally_share((struct share_key){ SHARE_PINNED, .context = pinner.context });
        share->size = share->resident += empty / left;
        if (pinner.start != sweep->last_blamed) {
            share->count++;
            share->bytes += pinner.size;
        }
        empty -= empty / left;
    }
    sweep->last_blamed = sweep->pinners[sweep->blocks - 1].start;
}

/* Returns the state that the page had. */
static enum page_state settle_page(struct sweep *sweep)
{
    enum page_state state = state_of_page(sweep);
    if (!sweep->blocks) {
        sweep->rest.size += page_size;
        sweep->rest.resident += state == PAGE_RESIDENT ? page_size : 0;
    } else if (state == PAGE_RESIDENT) {
        sweep->total.resident += sweep->live;
        if (sweep->footprint < page_size / 2 && sweep->blocks <= PINNERS)
            blame_pinners(sweep);
        else
            sweep->between += page_size - sweep->live;
    }
    sweep->live = sweep->footprint = sweep->blocks = 0;
    sweep->page += page_size;
    return state;
}

static inline void put_on_page(struct sweep *sweep, const struct block *block, size_t bytes)
{
    if (sweep->blocks < PINNERS)
        sweep->pinners[sweep->blocks] =
            (struct pinner){ block->start, slot_context(*block->slot), (uint32_t)block->size };
    sweep->blocks++;
    sweep->live += bytes;
    /* The end of a large block is not one of a few small ones. */
    sweep->footprint += block->size >= page_size ? page_size : greater(align_up(bytes + HEADER, 16), GRANULE);
}

static void sweep_block(const struct block *block, void *context)
{
    struct sweep *sweep = context;
    uintptr_t at = greater(block->start, sweep->range.start);
    uintptr_t end = lesser(block->start + block->size, sweep->range.end);
    /* Only a heap that the program has corrupted has blocks that overlap. */
    if (unlikely(at < sweep->page + sweep->live))
        return;
    while (unlikely(at >= sweep->page + page_size))
        settle_page(sweep);
    sweep->total.size += end - at;
    sweep->total.count += at == block->start;
    uint64_t untouched = 0;
    for (; end > sweep->page + page_size; at = sweep->page) {
        size_t bytes = sweep->page + page_size - at;
        put_on_page(sweep, block, bytes);
        untouched += settle_page(sweep) == PAGE_UNTOUCHED ? bytes : 0;
    }
    put_on_page(sweep, block, end - at);
    if (unlikely(end < block->start + block->size))
        unfinished = *block;
    if (unlikely(untouched >= LEAST_UNTOUCHED || 2 * untouched > block->size)) {
        struct share *share =
            tally_share((struct share_key){ SHARE_UNTOUCHED, .context = slot_context(*block->slot) });
        share->size += untouched;
        share->count += block->start >= sweep->range.start;
        share->bytes += end - greater(block->start, sweep->range.start);
    }
}

static bool is_continued(struct range range)
{
    return unfinished.start < range.start && range.start < unfinished.start + unfinished.size;
}

bool heap_pages_exist(struct range range)
{
    return is_continued(range) || block_map_is_used(range);
}

struct rest_of_range heap_pages_tally(struct range range, bool shares_pages)
{
    struct sweep sweep = { .range = range, .shares_pages = shares_pages, .page = range.start };
    struct block continued = unfinished;
    if (is_continued(range))
        sweep_block(&continued, &sweep);
    block_map_each(range, sweep_block, &sweep);
    while (sweep.page < range.end)
        settle_page(&sweep);
    struct share *live = tally_share((struct share_key){ .share = SHARE_LIVE });
    live->size += sweep.total.size;
    live->resident += sweep.total.resident;
    live->count += sweep.total.count;
    tally_share((struct share_key){ .share = SHARE_BETWEEN })->resident += sweep.between;
    return sweep.rest;
}

void heap_pages_start(void)
{
    unfinished = (struct block){ 0 };
}
