#include "analysis/owners/owners.h"

#include "analysis/profile/top.h"
#include "base/scoped.h"
#include "base/sort.h"

/* Only a damaged file has longer ones. */
enum { LONGEST_PATH = 8192 };

static void add_row(struct owner_list *list, struct owner_record record)
{
    struct arena *arena = &list->arena;
    struct owner row = { .above = record.above <= list->rows.count ? record.above : 0 };
    const struct owner *above = row.above ? &list->rows.items[row.above - 1] : NULL;
    record.step = arena_text(arena, record.step ? record.step : "");
    record.type_name = arena_text(arena, record.type_name);
    record.scope = arena_text(arena, record.scope);
    record.holders = arena_text(arena, record.holders);
    SCOPED(drop_memory) char *path = xasprintf("%.*s%s", LONGEST_PATH, above ? above->path : "", record.step);
    row.record = record;
    row.path = arena_text(arena, path);
    row.depth = above ? above->depth + 1 : 0;
    VECTOR_PUSH(&list->rows, row);
}

static void read_blocks(struct owner_list *list, const struct owner_query *query)
{
    struct recording *recording = query->code->recording;
    const struct vendor_options *vendor = query->vendor && !query->vendor->shown ? query->vendor : NULL;
    bool may_be_vendors =
        vendor && (recording_process(recording, list->process)->has_vendor || vendor->libraries.count);
    size_t stored = list->rows.count;
    add_row(list, (struct owner_record){ .kind = OWNER_VENDOR, .step = "(the vendor libraries' own)" });
    SCOPED(map_clear) struct map lines = { 0 };
    struct owner_block_record record;
    SCOPED(drop_cursor)
    struct record_cursor *records = FILTERED_READ(recording, query->filter, &record, list->scan);
    while (cursor_next(records)) {
        if (record.node - 1 >= stored)
            continue;
        bool is_vendors =
            may_be_vendors &&
            (record.is_vendors || vendor_owns_stack(recording, vendor, record.stack, record.space));
        uint64_t *line = map_slot(&lines, record.stack);
        if (!*line)
            *line = line_key(own_code_frame(query->code, record.stack)) | 1;
        VECTOR_PUSH(&list->blocks,
                    (struct owned_blocks){ is_vendors ? stored : record.node - 1, record, *line });
    }
}

static int compare_bytes(const void *first, const void *second)
{
    return compare_numbers(((const struct owned_blocks *)second)->record.bytes,
                           ((const struct owned_blocks *)first)->record.bytes);
}

static void add_up(struct owner_list *list)
{
    SCOPED(map_clear) struct map line_bytes = { 0 };
    SCOPED(map_clear) struct map largest_stacks = { 0 };
    SCOPED(drop_memory) uint64_t *most = xcalloc(list->rows.count, sizeof *most);
    VECTOR_SORT(&list->blocks, compare_bytes);
    VECTOR_EACH (owned, &list->blocks) {
        const struct owner_block_record *record = &owned->record;
        uint64_t on_devices = record->space == SPACE_HOST ? 0 : record->bytes;
        list->total += record->bytes;
        list->total_blocks += record->blocks;
        list->total_on_devices += on_devices;
        for (size_t number = owned->row + 1; number; number = list->rows.items[number - 1].above) {
            struct owner *row = &list->rows.items[number - 1];
            row->retained += record->bytes;
            row->blocks += record->blocks;
            row->on_devices += on_devices;
            uint64_t key = hash_step(number, owned->line);
            uint64_t *stack = map_slot(&largest_stacks, key);
            *stack = *stack ? *stack : record->stack + UINT64_C(1);
            uint64_t bytes = *map_slot(&line_bytes, key) += record->bytes + 1;
            if (bytes > most[number - 1]) {
                most[number - 1] = bytes;
                row->stack = (uint32_t)(*stack - 1);
            }
        }
    }
}

/* Siblings come together, the smallest first. */
static int compare_siblings(const void *first, const void *second)
{
    const struct owner *a = *(const struct owner *const *)first;
    const struct owner *b = *(const struct owner *const *)second;
    int order = compare_numbers(a->above, b->above);
    order = order ? order : compare_numbers(a->retained, b->retained);
    order = order ? order : compare_numbers(a->blocks, b->blocks);
    return order ? order : strcmp(b->path, a->path);
}

/* Leaves out the rows that have no blocks. */
static void put_in_order(struct owner_list *list)
{
    SCOPED(drop_vector) VECTOR(struct owner *) sorted = { 0 };
    VECTOR_EACH (row, &list->rows)
        if (row->blocks)
            VECTOR_PUSH(&sorted, row);
    VECTOR_SORT(&sorted, compare_siblings);
    SCOPED(drop_memory) size_t *first_below = xcalloc(list->rows.count + 1, sizeof *first_below);
    SCOPED(drop_memory) size_t *new_numbers = xcalloc(list->rows.count + 1, sizeof *new_numbers);
    for (size_t i = sorted.count; i--;)
        first_below[sorted.items[i]->above] = i;
    SCOPED(drop_vector) VECTOR(struct owner *) waiting = { 0 };
    struct owner *ordered = xcalloc(list->rows.count, sizeof *ordered);
    size_t count = 0;
    for (size_t number = 0;;) {
        for (size_t i = first_below[number]; i < sorted.count && sorted.items[i]->above == number; i++)
            VECTOR_PUSH(&waiting, sorted.items[i]);
        if (!waiting.count)
            break;
        const struct owner *row = waiting.items[--waiting.count];
        number = (size_t)(row - list->rows.items) + 1;
        ordered[count] = *row;
        ordered[count].above = new_numbers[row->above];
        new_numbers[number] = ++count;
    }
    VECTOR_EACH (owned, &list->blocks)
        owned->row = new_numbers[owned->row + 1] - 1;
    free(list->rows.items);
    list->rows.items = ordered;
    list->rows.capacity = list->rows.count = count;
}

struct owner_list owners_of_scan(const struct owner_query *query, uint32_t scan)
{
    struct recording *recording = query->code->recording;
    struct owner_list list = { .process = recording_scan(recording, scan)->process, .scan = scan };
    if (!scan)
        return list;
    struct owner_record record;
    SCOPED(drop_cursor) struct record_cursor *records = RECORDING_READ(recording, &record, scan);
    while (cursor_next(records))
        add_row(&list, record);
    list.has_tree = list.rows.count;
    read_blocks(&list, query);
    add_up(&list);
    put_in_order(&list);
    /* A count is of all the row's blocks, of which a filter may have left some out. */
    for (size_t i = 0; query->filter && i < list.rows.count; i++)
        if (filter_query_divides_processes(query->filter->query))
            list.rows.items[i].record.objects = 0;
    return list;
}

void drop_owner_list(struct owner_list *list)
{
    free(list->rows.items);
    free(list->blocks.items);
    arena_clear(&list->arena);
}

static uint64_t heap_at(struct recording *recording, uint32_t scan)
{
    uint64_t bytes = 0;
    struct owner_block_record record;
    SCOPED(drop_cursor) struct record_cursor *records = RECORDING_READ(recording, &record, scan);
    while (scan && cursor_next(records))
        bytes += record.space == SPACE_HOST ? record.bytes : 0;
    return bytes;
}

static int compare_totals(const void *first, const void *second)
{
    const struct owner_list *a = first;
    const struct owner_list *b = second;
    int order = compare_numbers(b->total, a->total);
    return order ? order : compare_numbers(a->process, b->process);
}

struct owner_lists owners_find(const struct owner_query *query)
{
    struct recording *recording = query->code->recording;
    struct owner_lists all = { 0 };
    SCOPED(map_clear) struct map peaks = { 0 };
    struct scan_record scan;
    SCOPED(drop_cursor) struct record_cursor *scans = RECORDING_READ(recording, &scan, EVERY_OWNER);
    while (query->at_peak && cursor_next(scans))
        if (scan.trigger == SCAN_AT_PEAK && scan.id)
            *map_slot(&peaks, scan.process) = scan.id;
    struct process_record process;
    SCOPED(drop_cursor)
    struct record_cursor *processes =
        FILTERED_READ(recording, query->filter, &process, recording_scan(recording, query->scan)->process);
    while (cursor_next(processes)) {
        uint32_t last = query->scan ? query->scan : process.scan;
        uint32_t peak = (uint32_t)map_get(&peaks, process.id);
        if ((process.ending == ENDING_EXEC && !query->scan && !peak) ||
            (query->filter && !filter_passes_process(query->filter, process.id)))
            continue;
        struct owner_list list =
            owners_of_scan(query, peak && heap_at(recording, peak) > heap_at(recording, last) ? peak : last);
        if (!list.has_tree && process.live_blocks)
            VECTOR_PUSH(&all.without_tree, process.id);
        if (list.has_tree && (list.rows.count || !all.lists.count))
            VECTOR_PUSH(&all.lists, list);
        else
            drop_owner_list(&list);
    }
    VECTOR_SORT(&all.lists, compare_totals);
    for (size_t i = 1; i < all.without_tree.count; i++) {
        uint32_t *ids = all.without_tree.items;
        uint32_t first = ids[0];
        if (recording_process(recording, ids[i])->live > recording_process(recording, first)->live) {
            ids[0] = ids[i];
            ids[i] = first;
        }
    }
    return all;
}

void drop_owner_lists(struct owner_lists *all)
{
    VECTOR_EACH (list, &all->lists)
        drop_owner_list(list);
    free(all->lists.items);
    free(all->without_tree.items);
}

const struct owner *owners_main(const struct owner_list *list)
{
    const struct owner *end = list->rows.items + list->rows.count;
    const struct owner *row = list->rows.items;
    while (row < end && (row->depth || (row->record.kind != OWNER_ROOT && row->record.kind != OWNER_SHARED)))
        row++;
    if (row == end)
        return NULL;
    for (uint64_t whole = row->retained;
         row + 1 < end && row[1].depth > row->depth && row[1].retained > whole / 2;)
        row++;
    return row;
}
