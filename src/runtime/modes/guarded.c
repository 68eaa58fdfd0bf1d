#include "runtime/modes/guarded.h"

#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/heap/block_map.h"
#include "runtime/modes/patterns.h"

enum {
    CELL_LIMIT = 1 << 18,
    CLASSES = 32,
    LARGEST_BLOCK = 1 << 30,
    /* A live block takes a page of memory; one that splits the area also takes two mappings. */
    MOST_LIVE = 1 << 16,
    MOST_SPLITTING = 12 << 10,
    PAGES_WAITING = 1 << 14,
    FEWEST_WAITING = 16,
    SAVED_BYTES = 4 << 20,
    LARGEST_SAVED = 64 << 10,
    /* Each access to a page that is closed again costs two signals, and each such page a mapping. */
    OPENINGS_PER_CELL = 256,
    MOST_OPENED_CELLS = 1000,
    SHORTEST_GIVEN_BACK = 64 << 10, /* Each hole costs a mapping. */
};

struct guarded_cell {
    struct range block;
    uint64_t saved_at; /* Where the saved contents end, counting all that was ever saved; or 0. */
    uint32_t freed_by;
    uint32_t next; /* In line. */
    uint32_t first_page;
    uint16_t openings; /* Once it is not 0, the cell is never used again. */
    uint8_t class;     /* It has 2 to this power pages, and the closed one after them. */
    bool is_freed, is_restored, is_excused;
};

struct line {
    uint32_t first, last;
    size_t count, bytes;
};

static struct guarded_cell *cells; /* From 1. */
static uint32_t *cell_of_page;
static uint32_t cell_count, opened_cells;
static struct line lines[CLASSES];
static _Atomic uint32_t live[2]; /* By whether they split the area. */
static char *saved;
static uint64_t saved_end;
static int64_t waiting_volume;
static int freed_fill;
static bool has_given_back;

bool guarded_start(int64_t volume, int fill)
{
    waiting_volume = volume;
    freed_fill = fill;
    size_t index_size = GUARD_AREA_SIZE / page_size * sizeof *cell_of_page;
    saved = pages_map(SAVED_BYTES + CELL_LIMIT * sizeof *cells + index_size);
    if (!saved)
        return false;
    cells = (struct guarded_cell *)(saved + SAVED_BYTES);
    cell_of_page = (uint32_t *)(cells + CELL_LIMIT);
    return guard_area_start();
}

static size_t page_number(uintptr_t address)
{
    return (address - guard_area.start) >> __builtin_ctzl(page_size);
}

static struct guarded_cell *cell_at(uintptr_t address)
{
    uint32_t number = range_has(guard_area, address) ? cell_of_page[page_number(address)] : 0;
    return number ? &cells[number] : NULL;
}

static unsigned class_for(size_t size)
{
    return size <= page_size ? 0 : (unsigned)(__builtin_clzl(page_size - 1) - __builtin_clzl(size - 1));
}

static size_t cell_size(unsigned class)
{
    return (page_size << class) + page_size;
}

static _Atomic uint32_t *live_count(unsigned class)
{
    return &live[guard_area_splits_for(cell_size(class))];
}

static struct range pages_of(struct range block)
{
    return (struct range){ align_down(block.start, page_size), align_up(block.end, page_size) };
}

unsigned guarded_fullness(size_t size)
{
    if (size > LARGEST_BLOCK)
        return GUARDED_FULL;
    const _Atomic uint32_t *count = live_count(class_for(size));
    /* The limit on memory is in pages of 4 KiB. */
    size_t most = lesser(count == &live[true] ? MOST_SPLITTING : MOST_LIVE, MOST_LIVE / (page_size >> 12));
    return (unsigned)lesser((size_t)*count * GUARDED_FULL / most, GUARDED_FULL);
}

static struct guarded_cell *add_cell(unsigned class)
{
    uintptr_t start = cell_count + 1 < CELL_LIMIT ? guard_area_carve(cell_size(class)) : 0;
    if (!start)
        return NULL;
    struct guarded_cell *cell = &cells[++cell_count];
    *cell = (struct guarded_cell){ .first_page = (uint32_t)page_number(start), .class = (uint8_t) class };
    for (size_t page = cell->first_page; page < page_number(start + cell_size(class)); page++)
        cell_of_page[page] = cell_count;
    return cell;
}

static struct guarded_cell *take_first(struct line *line)
{
    while (line->first) {
        struct guarded_cell *cell = &cells[line->first];
        line->first = cell->next;
        line->count--;
        line->bytes -= cell->block.end - cell->block.start;
        if (!cell->openings)
            return cell;
    }
    return NULL;
}

static bool has_waited_enough(const struct line *line, unsigned class)
{
    if (waiting_volume >= 0)
        return line->bytes > (uint64_t)waiting_volume && line->count > 1;
    return line->count > greater(PAGES_WAITING >> class, FEWEST_WAITING);
}

static struct guarded_cell *take_cell(unsigned class)
{
    LOCK_TABLES;
    if (has_given_back)
        return NULL;
    struct line *line = &lines[class];
    struct guarded_cell *cell = has_waited_enough(line, class) ? take_first(line) : NULL;
    cell = cell ? cell : add_cell(class);
    return cell ? cell : take_first(line);
}

void *guarded_allocate(size_t size, size_t alignment, bool at_start)
{
    KEEP_ERRNO;
    unsigned class = class_for(size);
    struct guarded_cell *cell = alignment <= page_size ? take_cell(class) : NULL;
    if (!cell)
        return NULL;
    uintptr_t start = guard_area.start + cell->first_page * page_size;
    if (!at_start)
        start = align_down(start + (page_size << class) - size, alignment);
    struct range block = { start, start + size };
    struct range pages = pages_of(block);
    if (!guard_area_open(pages, !cell->is_freed))
        return NULL;
    *cell = (struct guarded_cell){ .block = block, .first_page = cell->first_page, .class = cell->class };
    pattern_fill((struct range){ pages.start, block.start }, PATTERN_OF_ZONES);
    pattern_fill((struct range){ block.end, pages.end }, PATTERN_OF_ZONES);
    ++*live_count(class);
    return (void *)start;
}

/* The program may have protected whole pages of its block. */
static bool can_be_saved(struct range block)
{
    if (block.end - block.start > LARGEST_SAVED || freed_fill >= 0)
        return false;
    for (uintptr_t page = align_up(block.start, page_size); page + page_size <= block.end; page += page_size)
        if (!address_is_readable(page))
            return false;
    return true;
}

static void save(struct guarded_cell *cell)
{
    size_t size = cell->block.end - cell->block.start;
    if (saved_end % SAVED_BYTES + size > SAVED_BYTES)
        saved_end = align_up(saved_end, SAVED_BYTES);
    memcpy(saved + saved_end % SAVED_BYTES, (const void *)cell->block.start, size);
    cell->saved_at = saved_end += size;
}

static void restore(struct guarded_cell *cell)
{
    size_t size = cell->block.end - cell->block.start;
    if (freed_fill >= 0)
        pattern_fill(cell->block, (uint8_t)freed_fill);
    else if (cell->saved_at && saved_end - cell->saved_at + size <= SAVED_BYTES)
        memcpy((void *)cell->block.start, saved + (cell->saved_at - size) % SAVED_BYTES, size);
    cell->is_restored = true;
}

void guarded_free(uintptr_t block, uint32_t freed_by)
{
    KEEP_ERRNO;
    struct guarded_cell *cell = cell_at(block);
    if (cell->block.start != block || cell->is_freed)
        return;
    LOCK_TABLES;
    if (can_be_saved(cell->block))
        save(cell);
    cell->freed_by = freed_by;
    cell->is_freed = true;
    --*live_count(cell->class);
    /* That fails for pages that the program has locked. */
    if (!guard_area_close(pages_of(cell->block), cell->block.end - cell->block.start < page_size)) {
        guard_area_protect(pages_of(cell->block));
        cell->is_restored = freed_fill < 0;
        return;
    }
    struct line *line = &lines[cell->class];
    *(line->first ? &cells[line->last].next : &line->first) = (uint32_t)(cell - cells);
    line->last = (uint32_t)(cell - cells);
    line->count++;
    line->bytes += cell->block.end - cell->block.start;
}

/* The last page stays, as the closed one before the next cell. */
static void give_back_run(struct range run)
{
    if (run.end - run.start < SHORTEST_GIVEN_BACK)
        return;
    memset(&cell_of_page[page_number(run.start)], 0,
           (run.end - run.start) / page_size * sizeof *cell_of_page);
    pages_unmap_part((struct range){ run.start, run.end - page_size });
}

void guarded_give_back(void)
{
    LOCK_TABLES;
    if (has_given_back || !guard_area.start)
        return;
    has_given_back = true;
    guard_area_shrink();
    /* Cells are carved from both ends of the area, so two runs grow by turns. */
    struct range runs[2] = { 0 };
    for (const struct guarded_cell *cell = cells + 1; cell <= cells + cell_count; cell++) {
        if (!cell->is_freed)
            continue;
        struct range *run = &runs[guard_area_splits_for(cell_size(cell->class))];
        uintptr_t start = guard_area.start + cell->first_page * page_size;
        uintptr_t end = start + cell_size(cell->class);
        if (start != run->end && end != run->start) {
            give_back_run(*run);
            *run = (struct range){ start, end };
        }
        *run = (struct range){ lesser(run->start, start), greater(run->end, end) };
    }
    give_back_run(runs[0]);
    give_back_run(runs[1]);
}

bool guarded_cells_cover(uintptr_t address)
{
    return cell_at(address) || cell_at(address + page_size);
}

static size_t distance(const struct guarded_cell *cell, uintptr_t address)
{
    if (!cell || !cell->block.start)
        return SIZE_MAX - !!cell;
    return address < cell->block.start ? cell->block.start - address
           : address < cell->block.end ? 0
                                       : address - cell->block.end;
}

static struct guarded_cell *nearest_cell(uintptr_t address)
{
    struct guarded_cell *own = cell_at(address);
    size_t gap = distance(own, address);
    return gap && distance(cell_at(address + page_size), address) < gap ? cell_at(address + page_size) : own;
}

struct ledger_block guarded_nearest(uintptr_t address)
{
    const struct guarded_cell *cell = nearest_cell(address);
    const uint64_t *slot = block_map_slot(cell->block.start);
    return (struct ledger_block){ cell->block.start, cell->block.end - cell->block.start,
                                  slot ? slot_context(*slot) : 0, cell->freed_by, cell->is_freed };
}

struct range guarded_damage(uintptr_t block)
{
    const struct guarded_cell *cell = cell_at(block);
    struct range pages = pages_of(cell->block);
    struct range sides[] = { { cell->block.end, pages.end }, { pages.start, block } };
    for (size_t i = 0; i < COUNT_OF(sides) && !cell->is_excused; i++)
        if (!pattern_is_whole(sides[i], PATTERN_OF_ZONES))
            return pattern_changes(sides[i], PATTERN_OF_ZONES);
    return (struct range){ 0 };
}

void guarded_excuse(uintptr_t block)
{
    cell_at(block)->is_excused = true;
}

bool guarded_is_closed(uintptr_t address)
{
    const struct guarded_cell *cell = cell_at(address);
    return !cell || cell->is_freed || !range_has(pages_of(cell->block), address);
}

bool guarded_open(uintptr_t address, struct range *to_close)
{
    LOCK_TABLES;
    struct guarded_cell *cell = cell_at(address) ? cell_at(address) : nearest_cell(address);
    bool is_in_block = range_has(pages_of(cell->block), address);
    struct range pages = pages_of(is_in_block ? cell->block : (struct range){ address, address + 1 });
    if (!guard_area_open(pages, false))
        return false;
    if (is_in_block && cell->is_freed && !cell->is_restored)
        restore(cell);
    opened_cells += !cell->openings;
    cell->openings += cell->openings <= OPENINGS_PER_CELL;
    *to_close =
        cell->openings > OPENINGS_PER_CELL || opened_cells > MOST_OPENED_CELLS ? (struct range){ 0 } : pages;
    return true;
}
