#include "placement/blocks.h"

#include "placement/tier.h"

#include <stdatomic.h>
#include <sys/mman.h>

/* Blocks lie at least as far apart as glibc's. Small ones share pages with others of their site and size. */
enum { STEP = 16, SMALLEST = 32, LARGEST_SMALL = 2048, SPLIT_LIMIT = 64 };

struct page {
    size_t block_size;
    uint32_t site;
    uint32_t live;
    void *free_blocks;
    struct page *next, *previous; /* Among the pages of its kind that have a free block. */
};

/* A block of which only some parts are fast. */
struct split_block {
    char *_Atomic start;
    char *mapping;
    size_t mapping_size, size, lent;
    unsigned site;
};

static const struct plan *plan;
static struct page *pages;
static struct page *open_pages[PLAN_SITES][LARGEST_SMALL / STEP + 1];
static struct site_use uses[PLAN_SITES];
static struct split_block splits[SPLIT_LIMIT];
static _Atomic size_t splits_end;

bool blocks_start(const struct plan *served)
{
    plan = served;
    pages = map_ordinary(tier.size / tier.page * sizeof *pages);
    return pages;
}

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) & -unit;
}

static struct page *page_of(const void *block)
{
    return &pages[(size_t)((const char *)block - tier.start) / tier.page];
}

static void charge(unsigned site, size_t size)
{
    uses[site].used += size;
    if (uses[site].used > uses[site].most_used)
        uses[site].most_used = uses[site].used;
}

static bool has_allowance(unsigned site, size_t size)
{
    uint64_t limit = plan->sites[site].limit;
    return uses[site].used + size <= limit + (-limit & (tier.page - 1));
}

static char *take_pages(unsigned site, size_t size, size_t block_size)
{
    char *start = has_allowance(site, size) ? tier_take(size) : NULL;
    if (start) {
        charge(site, size);
        *page_of(start) = (struct page){ .block_size = block_size, .site = site };
    }
    return start;
}

static void open_page(struct page *page)
{
    struct page **first = &open_pages[page->site][page->block_size / STEP];
    page->previous = NULL;
    page->next = *first;
    if (*first)
        (*first)->previous = page;
    *first = page;
}

static void close_page(const struct page *page)
{
    *(page->previous ? &page->previous->next : &open_pages[page->site][page->block_size / STEP]) = page->next;
    if (page->next)
        page->next->previous = page->previous;
}

static void *allocate_small(unsigned site, size_t size)
{
    if (!open_pages[site][size / STEP]) {
        char *start = take_pages(site, tier.page, size);
        if (!start)
            return NULL;
        for (size_t count = tier.page / size; count--;) {
            *(void **)(start + count * size) = page_of(start)->free_blocks;
            page_of(start)->free_blocks = start + count * size;
        }
        open_page(page_of(start));
    }
    struct page *page = open_pages[site][size / STEP];
    void **block = page->free_blocks;
    page->free_blocks = *block;
    *block = NULL;
    page->live++;
    if (!page->free_blocks)
        close_page(page);
    return block;
}

static void *allocate_split(unsigned site, size_t size)
{
    struct split_block *split = splits;
    while (split < splits + SPLIT_LIMIT && split->start)
        split++;
    size = round_up(size, tier.page);
    char *mapping = split < splits + SPLIT_LIMIT ? map_ordinary(size + tier.alignment) : NULL;
    if (!mapping)
        return NULL;
    char *start = mapping + (-(uintptr_t)mapping & (tier.alignment - 1));
    size_t lent = 0;
    struct plan_slice parts = plan->sites[site].parts;
    for (const struct plan_span *part = &plan->spans[parts.first]; parts.count--; part++) {
        size_t from = part->start < size ? (size_t)part->start & -tier.page : size;
        size_t length = (part->end < size ? round_up((size_t)part->end, tier.page) : size) - from;
        if (length && has_allowance(site, lent + length) &&
            tier_lend(start + from, length, PROT_READ | PROT_WRITE, false))
            lent += length;
    }
    if (!lent) {
        munmap(mapping, size + tier.alignment);
        return NULL;
    }
    charge(site, lent);
    *split = (struct split_block){ NULL, mapping, size + tier.alignment, size, lent, site };
    split->start = start;
    if ((size_t)(split - splits) == splits_end)
        splits_end++;
    return start;
}

void *blocks_allocate(unsigned site, size_t size, size_t alignment)
{
    void *block = NULL;
    if (alignment > tier.page || size > SIZE_MAX / 2)
        return NULL;
    size_t rounded = round_up(size < SMALLEST ? SMALLEST : size, alignment > STEP ? alignment : STEP);
    if (plan->sites[site].parts.count)
        block = allocate_split(site, size);
    else if (rounded <= LARGEST_SMALL)
        block = allocate_small(site, rounded);
    else
        block = take_pages(site, round_up(size, tier.page), round_up(size, tier.page));
    uses[site].refusals += !block;
    return block;
}

static struct split_block *split_at(const void *block)
{
    for (size_t i = 0; i < splits_end; i++)
        if (splits[i].start == block)
            return &splits[i];
    return NULL;
}

static bool is_in_tier(const void *block)
{
    return (uintptr_t)block - (uintptr_t)tier.start < tier.size;
}

bool blocks_own(const void *block)
{
    return is_in_tier(block) ||
           (splits_end && block && !((uintptr_t)block & (tier.page - 1)) && split_at(block));
}

size_t blocks_size(const void *block)
{
    return is_in_tier(block) ? page_of(block)->block_size : split_at(block)->size;
}

void blocks_free(void *block)
{
    if (!is_in_tier(block)) {
        struct split_block *split = split_at(block);
        split->start = NULL;
        tier_take_back(block, split->size);
        munmap(split->mapping, split->mapping_size);
        uses[split->site].used -= split->lent;
        return;
    }
    struct page *page = page_of(block);
    if (page->block_size <= LARGEST_SMALL) {
        if (!page->free_blocks)
            open_page(page);
        *(void **)block = page->free_blocks;
        page->free_blocks = block;
        /* The last open page stays, or a block that comes and goes would cut one up each time. */
        if (--page->live || (!page->next && !page->previous))
            return;
        close_page(page);
    }
    size_t size = round_up(page->block_size, tier.page);
    tier_give(tier.start + (size_t)(page - pages) * tier.page, size);
    uses[page->site].used -= size;
}

const struct site_use *blocks_use(unsigned site)
{
    return &uses[site];
}
