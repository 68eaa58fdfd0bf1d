#include "analysis/profile/top.h"

#include "analysis/code/names.h"
#include "analysis/leaks/leaks.h"
#include "base/scoped.h"
#include "base/sort.h"

const char *const top_key_names[] = { "line", "function", "stack", "module",   "thread", "process", "space",
                                      "type", "phase",    "size",  "lifetime", "rank",   NULL };
const char *const metric_names[] = {
    "allocations", "allocated", "peak", "live", "leaked", "temporary", NULL
};

struct grouping {
    struct own_code *code;
    const struct top_query *query;
    struct top_rows rows;
    struct map numbers;               /* Key to row number, from 1. */
    VECTOR(uint64_t) stack_numbers;   /* The same where the stack is the only key: a million come in order. */
    struct map frame_keys[KEY_COUNT]; /* Spares hashing the same names again. */
};

static uint64_t function_key(const struct stack_frame *frame)
{
    if (frame->location.function)
        return hash_text(hash_text(frame->language ? frame->frame.offset : 0, frame->module),
                         frame->location.function);
    return hash_step(hash_text(0, frame->module), frame->module ? frame->frame.offset : frame->frame.address);
}

uint64_t line_key(const struct stack_frame *frame)
{
    return frame_has_line(frame) ? hash_text(frame->location.line, frame->location.file)
                                 : function_key(frame);
}

static uint64_t module_key(const struct stack_frame *frame)
{
    return hash_text(0, frame->module);
}

static uint64_t frame_key(struct map *cache, const struct stack_frame *frame,
                          uint64_t (*compute)(const struct stack_frame *))
{
    uint64_t *key = map_slot(cache, (uintptr_t)frame);
    if (!*key)
        *key = compute(frame) | 1;
    return *key;
}

static uint64_t name_key(struct map *cache, uint32_t id, const char *name)
{
    uint64_t *key = map_slot(cache, id);
    if (!*key)
        *key = hash_text(0, name) | 1;
    return *key;
}

static uint64_t key_value(struct grouping *grouping, enum top_key key, struct top_row *row)
{
    struct recording *recording = grouping->code->recording;
    switch (key) {
    case KEY_LINE:
    case KEY_FUNCTION:
        row->frame = row->frame ? row->frame : own_code_frame(grouping->code, row->stack);
        return frame_key(&grouping->frame_keys[key], row->frame, key == KEY_LINE ? line_key : function_key);
    case KEY_MODULE:
        if (!row->module_frame)
            row->module_frame = own_code_module_frame(grouping->code, row->stack);
        return frame_key(&grouping->frame_keys[key], row->module_frame, module_key);
    case KEY_STACK:
        return row->stack;
    case KEY_THREAD:
        return row->thread;
    case KEY_PROCESS:
        return row->process;
    case KEY_TYPE:
        return name_key(&grouping->frame_keys[key], row->type, recording_type(recording, row->type)->name);
    case KEY_PHASE:
        return name_key(&grouping->frame_keys[key], row->phase, recording_phase(recording, row->phase)->name);
    case KEY_RANK:
        return recording_rank(recording, row->process)->rank;
    case KEY_SIZE:
        return row->size;
    case KEY_LIFETIME:
        return row->lifetime;
    default:
        return row->space;
    }
}

static uint64_t *metrics_of(struct grouping *grouping, struct top_row row)
{
    for (size_t i = 0; i < grouping->query->key_count; i++) {
        row.outer_key = row.key;
        row.key = hash_step(row.outer_key, key_value(grouping, grouping->query->keys[i], &row));
    }
    bool is_by_stack = grouping->query->key_count == 1 && grouping->query->keys[0] == KEY_STACK &&
                       recording_may_have_stack(grouping->code->recording, row.stack);
    uint64_t *number = is_by_stack ? VECTOR_REACH(&grouping->stack_numbers, row.stack)
                                   : map_slot(&grouping->numbers, row.key);
    if (!*number) {
        VECTOR_PUSH(&grouping->rows, row);
        *number = grouping->rows.count;
    }
    return grouping->rows.items[*number - 1].metrics;
}

static int compare_rows(const void *first, const void *second, void *metric)
{
    const struct top_row *a = first;
    const struct top_row *b = second;
    int order = compare_numbers(b->metrics[*(enum metric *)metric], a->metrics[*(enum metric *)metric]);
    order = order ? order : compare_numbers(b->metrics[METRIC_ALLOCATED], a->metrics[METRIC_ALLOCATED]);
    return order ? order : compare_numbers(a->stack, b->stack);
}

static int compare_bins(const void *first, const void *second, void *context)
{
    const struct top_query *query = context;
    const struct top_row *a = first;
    const struct top_row *b = second;
    int order = 0;
    /* Less one, "never freed" comes last. */
    for (size_t i = 0; !order && i < query->key_count; i++)
        order = query->keys[i] == KEY_SIZE ? compare_numbers(a->size, b->size)
                                           : compare_numbers(a->lifetime - 1, b->lifetime - 1);
    return order;
}

bool top_is_histogram(const struct top_query *query)
{
    for (size_t i = 0; i < query->key_count; i++)
        if (query->keys[i] != KEY_SIZE && query->keys[i] != KEY_LIFETIME)
            return false;
    return !query->is_sort_chosen;
}

static bool is_counted(struct recording *recording, uint32_t phase)
{
    return recording_phase(recording, phase)->state == PHASE_COUNTED;
}

#define ROW_LIKE(record)                                                                                    \
    .process = (record).process, .thread = (record).thread, .stack = (record).stack, .type = (record).type, \
    .phase = (record).phase, .space = (record).space, .size = (record).size

static struct top_row row_of_site(struct recording *recording, const struct vendor_options *vendor,
                                  const struct site_record *site)
{
    static const struct stack_frame folded = { .location.function = vendor_label, .module = vendor_label };
    struct top_row row = { ROW_LIKE(*site), .lifetime = site->lifetime };
    if (!vendor || vendor->shown)
        return row;
    const struct process_record *process = recording_process(recording, site->process);
    if (site->is_vendors || process->is_vendors ||
        ((process->has_vendor || vendor->libraries.count) &&
         vendor_owns_stack(recording, vendor, site->stack, site->space))) {
        row.frame = row.module_frame = &folded;
        row.stack = row.type = 0;
    }
    return row;
}

struct top_rows top_find(struct own_code *code, struct filter *filter, const struct top_query *query,
                         const struct leak_list *leaks)
{
    struct grouping grouping = { .code = code, .query = query };
    struct site_record site;
    SCOPED(drop_cursor)
    struct record_cursor *sites = FILTERED_READ(code->recording, filter, &site, query->process);
    if (query->only_peak)
        cursor_skip_idle_sites(sites);
    while (cursor_next(sites)) {
        if ((query->only_peak && !site.peak) || (query->only_host && site.space != SPACE_HOST) ||
            !is_counted(code->recording, site.phase))
            continue;
        uint64_t *metrics = metrics_of(&grouping, row_of_site(code->recording, query->vendor, &site));
        metrics[METRIC_ALLOCATIONS] += site.allocations;
        metrics[METRIC_ALLOCATED] += site.allocated;
        metrics[METRIC_PEAK] += site.peak;
        metrics[METRIC_LIVE] += site.live;
        metrics[METRIC_TEMPORARY] += site.temporary;
    }
    for (size_t i = 0; leaks && i < leaks->rows.count; i++) {
        const struct leak *leak = &leaks->rows.items[i];
        if (!leak->hidden_by && (query->has_every_leak || is_counted(code->recording, leak->phase)) &&
            leak_kinds(leak) & LEAKS_CERTAIN)
            metrics_of(&grouping, (struct top_row){ ROW_LIKE(*leak) })[METRIC_LEAKED] += leak->bytes;
    }
    map_clear(&grouping.numbers);
    free(grouping.stack_numbers.items);
    for (size_t key = 0; key < KEY_COUNT; key++)
        map_clear(&grouping.frame_keys[key]);
    if (query->is_unsorted)
        return grouping.rows;
    enum metric sort = query->sort;
    if (grouping.rows.count && top_is_histogram(query))
        qsort_r(grouping.rows.items, grouping.rows.count, sizeof *grouping.rows.items, compare_bins,
                (void *)query);
    else if (grouping.rows.count)
        qsort_r(grouping.rows.items, grouping.rows.count, sizeof *grouping.rows.items, compare_rows, &sort);
    return grouping.rows;
}
