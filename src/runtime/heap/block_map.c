#include "runtime/heap/block_map.h"

#include "runtime/core/costs.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"

#include <string.h>

enum { PLANE_STEP = 8, BYTES_PER_PAGE = SLOTS_PER_PAGE * GRANULE };

struct block_map block_map;

static uintptr_t lowest_possible;
static uintptr_t region_starts[REGION_LIMIT]; /* In order. */
static size_t region_count;
static bool is_closed;
static _Atomic uintptr_t covered_end;

static size_t plane_count(void)
{
    return block_map.plane_bits / PLANE_STEP + 1;
}

static size_t shadow_size(void)
{
    return sizeof(struct shadow) + HUGE_PAGE +
           (block_map.cells + CELL_WORDS + block_map.notes) * sizeof(uint64_t);
}

void block_map_close(void)
{
    LOCK_TABLES;
    is_closed = true;
    for (struct region *region = block_map.regions; region < block_map.regions + REGION_LIMIT; region++)
        if (region->last_address)
            region->last_address = 0;
}

void block_map_unmap(void)
{
    LOCK_TABLES;
    region_count = 0;
    for (struct region *region = block_map.regions; region < block_map.regions + REGION_LIMIT; region++)
        if (region->shadow)
            pages_unmap(region->shadow->mapping);
}

void block_map_start(size_t spacing, bool with_notes, uintptr_t first_break)
{
    block_map.plane_bits = spacing >= GRANULE ? 0 : GRANULE - PLANE_STEP;
    block_map.misplaced_bits = spacing >= GRANULE ? 15 : 7;
    block_map.cells = plane_count() * PLANE_SLOTS;
    block_map.notes = with_notes ? block_map.cells + CELL_WORDS : 0;
    lowest_possible = first_break;
}

static struct region *probe(uintptr_t address)
{
    for (size_t index = address >> REGION_SHIFT;; index++) {
        struct region *region = &block_map.regions[index % REGION_LIMIT];
        uintptr_t last = atomic_load_explicit(&region->last_address, memory_order_acquire);
        if (!last || last == (address | (REGION_SIZE - 1)))
            return region;
    }
}

COLD static void cover_up_to(uintptr_t end)
{
    LOCK_TABLES;
    covered_end = greater(covered_end, end);
    block_map.span = covered_end - block_map.lowest;
}

COLD static struct shadow *add_region(uintptr_t address)
{
    LOCK_TABLES;
    struct region *region = probe(address);
    if (region->last_address)
        return region->shadow;
    if (is_closed || region_count == REGION_LIMIT - 1)
        return NULL;
    char *memory = pages_map(shadow_size());
    if (!memory)
        return NULL;
    /* The slots start on a huge page. */
    region->shadow = (struct shadow *)align_up((uintptr_t)memory + sizeof(struct shadow), HUGE_PAGE) - 1;
    region->shadow->mapping = memory;

    uintptr_t start = align_down(address, REGION_SIZE);
    size_t rank = region_count++;
    for (; rank && region_starts[rank - 1] > start; rank--)
        region_starts[rank] = region_starts[rank - 1];
    region_starts[rank] = start;
    /* Without PIE the heap lies in the first region, among the small integers. */
    block_map.lowest = region_starts[0] ? region_starts[0] : lesser(lowest_possible, REGION_SIZE) / 2;
    cover_up_to(start + REGION_SIZE + STRETCH); /* Its last block may reach into the next. */
    atomic_store_explicit(&region->last_address, address | (REGION_SIZE - 1), memory_order_release);
    return region->shadow;
}

struct shadow *block_map_search(uintptr_t address, bool create)
{
    const struct region *region = probe(address);
    if (region->last_address == (address | (REGION_SIZE - 1)))
        return region->shadow;
    return create ? add_region(address) : NULL;
}

void block_map_use_page(struct shadow *shadow, size_t page)
{
    enum { GROUP = HUGE_PAGE / (SLOTS_PER_PAGE * sizeof(uint64_t)) };
    /* A heap that has filled one huge page's worth of shadow will most likely fill the next. */
    const uint8_t *group = &shadow->used[align_down(page, GROUP)];
    if (page % GROUP < GROUP / 64 && page >= GROUP && page < block_map.cells / SLOTS_PER_PAGE &&
        !memchr(group, true, GROUP)) {
        size_t used_before = 0;
        for (const uint8_t *flag = group - GROUP; flag < group; flag++)
            used_before += *flag;
        if (used_before > GROUP - GROUP / 8)
            pages_will_fill(&shadow->slots[align_down(page, GROUP) * SLOTS_PER_PAGE], HUGE_PAGE);
    }
    shadow->used[page] = true;
    costs_add_memory(SLOTS_PER_PAGE * sizeof(uint64_t) * (block_map.notes ? 2 : 1));
}

static void index_huge(uintptr_t address, size_t size)
{
    const size_t reach = (size_t)64 << 30;
    for (uintptr_t at = align_up(address, STRETCH); at < address + lesser(size, reach); at += STRETCH) {
        struct shadow *shadow = block_map_shadow(at, true);
        if (shadow)
            shadow->huge_starts[at % REGION_SIZE / STRETCH] = address;
    }
}

bool block_map_put_large(uintptr_t address, size_t size, uint64_t label)
{
    struct shadow *shadow = block_map_shadow(address, true);
    if (unlikely(!shadow))
        return false;
    if (unlikely(size >= SLOT_HUGE) && address + size > covered_end)
        cover_up_to(address + size);
    if (unlikely(size >= SLOT_HUGE) && block_map.indexes_huge)
        index_huge(address, size);
    /* A small block that once was here would be found first. */
    size_t small = block_map_index(address);
    if (shadow->used[small / SLOTS_PER_PAGE])
        shadow->slots[small] = 0;
    size_t index = block_map_cell_index(address);
    if (unlikely(!shadow->used[index / SLOTS_PER_PAGE]))
        block_map_use_page(shadow, index / SLOTS_PER_PAGE);
    struct cell *cell = (struct cell *)&shadow->slots[index];
    cell->size_and_offset = size * LARGE_BLOCK + address % LARGE_BLOCK;
    atomic_signal_fence(memory_order_seq_cst);
    cell->slot = label | lesser(size, SLOT_HUGE) << SLOT_SIZE_SHIFT;
    return true;
}

size_t block_map_huge_size(uintptr_t address)
{
    const struct shadow *shadow = block_map_shadow(address, false);
    return shadow ? ((const struct cell *)&shadow->slots[block_map_cell_index(address)])->size_and_offset /
                        LARGE_BLOCK
                  : 0;
}

/* The live large block that starts in the KiB of this address. */
static inline bool describe_cell(struct shadow *shadow, uintptr_t address, struct block *block)
{
    size_t index = block_map_cell_index(address);
    struct cell *cell = (struct cell *)&shadow->slots[index];
    if (!shadow->used[index / SLOTS_PER_PAGE] || !slot_is_live(cell->slot))
        return false;
    *block = (struct block){ align_down(address, LARGE_BLOCK) + cell->size_and_offset % LARGE_BLOCK,
                             cell->size_and_offset / LARGE_BLOCK, &cell->slot };
    return true;
}

/* `position` is a granule's address plus the offset of a plane. */
static inline bool describe(uint64_t *slot, uintptr_t position, struct block *block)
{
    uint64_t value = *slot;
    if (!slot_is_live(value))
        return false;
    uintptr_t start = position | (value & SLOT_ADDRESS_BIT);
    *block = (struct block){ start, value >> SLOT_SIZE_SHIFT, slot };
    return true;
}

/* Looks back from `position` to `first`, which are in one page of the shadow. */
static bool preceding_in_page(uintptr_t address, uintptr_t position, uintptr_t first, struct block *block)
{
    struct shadow *shadow = block_map_shadow(position, false);
    if (!shadow)
        return false;
    size_t step = block_map.plane_bits ? PLANE_STEP : GRANULE;
    size_t index = block_map_index(position);
    if (step == GRANULE && !shadow->used[index / SLOTS_PER_PAGE])
        return false;
    for (;; position -= step, index = step == GRANULE ? index - 1 : block_map_index(position)) {
        if ((step == GRANULE || shadow->used[index / SLOTS_PER_PAGE]) && shadow->slots[index] &&
            describe(&shadow->slots[index], position, block) && block->start <= address)
            return true;
        if (position == first)
            return false;
    }
}

/* Looks back from `last` to `first`, which are in one page of the shadow. */
static bool large_preceding_in_page(uintptr_t last, uintptr_t first, struct block *block)
{
    struct shadow *shadow = block_map_shadow(last, false);
    if (!shadow || !shadow->used[block_map_cell_index(last) / SLOTS_PER_PAGE])
        return false;
    struct block large;
    for (uintptr_t at = last;; at -= LARGE_BLOCK) {
        if (describe_cell(shadow, at, &large) && large.start <= last && large.start >= first) {
            *block = large;
            return true;
        }
        if (align_down(at, LARGE_BLOCK) <= first)
            return false;
    }
}

bool block_map_preceding(uintptr_t address, size_t reach, struct block *block)
{
    size_t step = block_map.plane_bits ? PLANE_STEP : GRANULE;
    uintptr_t first = align_down(address - lesser(reach, address), step);
    for (uintptr_t last = address;;) {
        uintptr_t page_first = greater(align_down(last, BYTES_PER_PAGE), first);
        bool has_small = preceding_in_page(address, align_down(last, step), page_first, block);
        if (has_small && last - block->start < block->size)
            return true;
        if (large_preceding_in_page(last, has_small ? block->start : page_first, block) || has_small)
            return true;
        if (page_first == first)
            return false;
        last = page_first - 1;
    }
}

bool block_map_containing(uintptr_t address, struct block *block)
{
    if (address - block_map.lowest >= block_map.span)
        return false;
    const struct shadow *shadow = block_map_shadow(address, false);
    uintptr_t huge = shadow ? shadow->huge_starts[address % REGION_SIZE / STRETCH] : 0;
    if (huge && block_map_preceding(huge, 0, block) && address - block->start < block->size)
        return true;
    return (shadow || block_map_shadow(address - STRETCH, false)) &&
           block_map_preceding(address, STRETCH, block) && address - block->start < block->size;
}

static void each_in_page(struct shadow *shadow, uintptr_t page, struct range range,
                         void (*visit)(const struct block *, void *), void *context)
{
    uint64_t *planes[4];
    uintptr_t offsets[4];
    size_t used = 0;
    for (size_t plane = 0; plane < plane_count(); plane++) {
        size_t index = block_map_index(page + plane * PLANE_STEP);
        if (!shadow->used[index / SLOTS_PER_PAGE])
            continue;
        planes[used] = &shadow->slots[index];
        offsets[used++] = plane * PLANE_STEP;
    }
    bool has_large = shadow->used[block_map_cell_index(page) / SLOTS_PER_PAGE];
    for (size_t first = 0; (used || has_large) && first < SLOTS_PER_PAGE; first += LARGE_BLOCK / GRANULE) {
        struct block block;
        for (size_t i = first; used && i < first + LARGE_BLOCK / GRANULE; i++)
            for (size_t plane = 0; plane < used; plane++)
                if (describe(&planes[plane][i], page + i * GRANULE + offsets[plane], &block) &&
                    range_has(range, block.start))
                    visit(&block, context);
        /* A large block reaches past its KiB, so it is the last to start there. */
        if (has_large && describe_cell(shadow, page + first * GRANULE, &block) &&
            range_has(range, block.start))
            visit(&block, context);
    }
}

void block_map_each(struct range range, void (*visit)(const struct block *, void *), void *context)
{
    for (size_t i = 0; i < region_count; i++) {
        uintptr_t start = align_down(greater(region_starts[i], range.start), BYTES_PER_PAGE);
        uintptr_t end = lesser(region_starts[i] + REGION_SIZE, range.end);
        struct shadow *shadow = start < end ? block_map_shadow(start, false) : NULL;
        for (uintptr_t page = start; shadow && page < end; page += BYTES_PER_PAGE)
            each_in_page(shadow, page, range, visit, context);
    }
}

static void each_freed_in_page(struct shadow *shadow, uintptr_t page, struct range range,
                               void (*visit)(const struct block *, void *), void *context)
{
    size_t step = block_map.plane_bits ? PLANE_STEP : GRANULE;
    uintptr_t end = lesser(page + BYTES_PER_PAGE, range.end);
    for (uintptr_t position = greater(page, align_down(range.start, step)); position < end;
         position += step) {
        size_t index = block_map_index(position);
        uint64_t *slot = &shadow->slots[index];
        uint64_t value = shadow->used[index / SLOTS_PER_PAGE] ? *slot : 0;
        struct block block = { position | (value & SLOT_ADDRESS_BIT), value >> SLOT_SIZE_SHIFT, slot };
        if (value && !slot_is_live(value) && range_has(range, block.start))
            visit(&block, context);
        index = block_map_cell_index(position);
        struct cell *cell = (struct cell *)&shadow->slots[index];
        if (!shadow->used[index / SLOTS_PER_PAGE] || !cell->slot || slot_is_live(cell->slot))
            continue;
        block = (struct block){ align_down(position, LARGE_BLOCK) + cell->size_and_offset % LARGE_BLOCK,
                                cell->size_and_offset / LARGE_BLOCK, &cell->slot };
        if (block.start - position < step && range_has(range, block.start))
            visit(&block, context);
    }
}

static bool page_has_slots(const struct shadow *shadow, uintptr_t page)
{
    bool has = shadow->used[block_map_cell_index(page) / SLOTS_PER_PAGE];
    for (size_t plane = 0; plane < plane_count(); plane++)
        has |= shadow->used[block_map_index(page + plane * PLANE_STEP) / SLOTS_PER_PAGE];
    return has;
}

void block_map_each_freed(struct range range, void (*visit)(const struct block *, void *), void *context)
{
    for (uintptr_t page = align_down(range.start, BYTES_PER_PAGE); page < range.end; page += BYTES_PER_PAGE) {
        struct shadow *shadow = block_map_shadow(page, false);
        if (!shadow)
            page = (page | (REGION_SIZE - 1)) + 1 - BYTES_PER_PAGE;
        else if (page_has_slots(shadow, page))
            each_freed_in_page(shadow, page, range, visit, context);
    }
}

bool block_map_last_in(struct range range, struct block *block)
{
    for (size_t i = region_count; i--;) {
        uintptr_t start = greater(region_starts[i], range.start);
        uintptr_t end = lesser(region_starts[i] + REGION_SIZE, range.end);
        if (start < end && block_map_preceding(end - 1, end - 1 - start, block))
            return true;
    }
    return false;
}

static bool describe_index(struct shadow *shadow, uintptr_t region, size_t index, struct block *block)
{
    if (index < block_map.cells)
        return describe(&shadow->slots[index],
                        region + index % PLANE_SLOTS * GRANULE + index / PLANE_SLOTS * PLANE_STEP, block);
    return index % 2 == 0 &&
           describe_cell(shadow, region + (index - block_map.cells) / 2 * LARGE_BLOCK, block);
}

void block_map_each_described_in(struct range memory, void (*visit)(const struct block *, void *),
                                 void *context)
{
    for (size_t i = 0; i < region_count; i++) {
        struct shadow *shadow = block_map_shadow(region_starts[i], false);
        if (!shadow)
            continue;
        uintptr_t first = (uintptr_t)shadow->slots;
        uintptr_t end = lesser(memory.end, (uintptr_t)&shadow->slots[block_map.cells + CELL_WORDS]);
        struct block block;
        for (uintptr_t at = greater(memory.start, first); at < end; at += sizeof *shadow->slots)
            if (describe_index(shadow, region_starts[i], (at - first) / sizeof *shadow->slots, &block))
                visit(&block, context);
    }
}

static bool page_is_used(struct shadow *shadow, uintptr_t page)
{
    for (size_t plane = 0; plane < plane_count(); plane++)
        if (shadow->used[block_map_index(page + plane * PLANE_STEP) / SLOTS_PER_PAGE])
            return true;
    struct block block;
    return large_preceding_in_page(page + BYTES_PER_PAGE - 1, page, &block);
}

bool block_map_is_used(struct range range)
{
    for (size_t i = 0; i < region_count; i++) {
        uintptr_t end = lesser(region_starts[i] + REGION_SIZE, range.end);
        for (uintptr_t page = align_down(greater(region_starts[i], range.start), BYTES_PER_PAGE); page < end;
             page += BYTES_PER_PAGE)
            if (page_is_used(block_map_shadow(page, false), page))
                return true;
    }
    return false;
}
