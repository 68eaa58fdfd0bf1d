#include "analysis/compare/diff.h"

#include "analysis/code/lasting_names.h"
#include "analysis/code/names.h"
#include "analysis/compare/diff_matching.h"
#include "base/scoped.h"
#include "base/sort.h"

/* The function that the place calls on its way to the allocator. */
static uint64_t callee_key(struct recording *recording, const struct top_row *row, const struct map *builds)
{
    const struct stack_frame *callee = NULL;
    struct stack_walk walk = recording_walk(recording, row->stack);
    for (const struct stack_frame *frame; (frame = stack_walk_next(&walk)) && frame != row->frame;)
        callee = frame;
    SCOPED(drop_memory) char *name = callee ? lasting_name(recording, callee, builds) : NULL;
    return hash_text(0, name);
}

static struct diff_site describe(struct diff *diff, struct recording *recording, const struct top_row *row,
                                 enum top_key key, const struct map *builds)
{
    const char *type = recording_type(recording, row->type)->name;
    if (key == KEY_TYPE)
        return (struct diff_site){ .name = type, .function = hash_text(0, type) };
    SCOPED(drop_memory)
    char *name = key == KEY_FUNCTION && row->frame->language ? frame_distinct_name(row->frame)
                                                             : lasting_name(recording, row->frame, builds);
    struct diff_site site = { .name = arena_text(&diff->arena, name),
                              .frame = key == KEY_LINE ? row->frame : NULL,
                              .function = hash_text(0, name) };
    if (key == KEY_LINE && frame_has_line(row->frame)) {
        site.file = hash_text(0, source_short_name(row->frame->location.file));
        site.line = row->frame->location.line;
        site.is_same_build = frame_is_in_builds(recording, row->frame, builds);
        site.callee = callee_key(recording, row, builds);
        site.type = hash_text(0, type);
    }
    return site;
}

static struct diff_sites sites_of(struct diff *diff, const struct diff_input *input, enum top_key key,
                                  const struct map *builds)
{
    struct top_query query = {
        .keys = { key }, .key_count = 1, .vendor = input->vendor, .has_every_leak = true
    };
    SCOPED(drop_vector) struct top_rows rows = top_find(input->code, input->filter, &query, input->leaks);
    SCOPED(map_clear) struct map numbers = { 0 };
    struct diff_sites sites = { 0 };
    VECTOR_EACH (row, &rows) {
        struct diff_site site = describe(diff, input->code->recording, row, key, builds);
        /* Without a line, all that has one name is one site. */
        uint64_t *number = map_slot(&numbers, site.line ? line_key(row->frame) : site.function);
        if (!*number) {
            VECTOR_PUSH(&sites, site);
            *number = sites.count;
        }
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            VECTOR_REACH(&sites, *number - 1)->metrics[metric] += row->metrics[metric];
    }
    return sites;
}

static struct diff_row *add_row(struct diff *diff)
{
    size_t end = diff->rows.count;
    return VECTOR_REACH(&diff->rows, end);
}

static void fill_side(struct diff_row *row, enum side side, const struct diff_site *site)
{
    row->name = site->name;
    row->exists[side] = true;
    row->frames[side] = site->frame;
    memcpy(row->metrics[side], site->metrics, sizeof site->metrics);
}

uint64_t diff_distance(const struct diff_row *row, enum metric metric)
{
    uint64_t old = row->metrics[SIDE_OLD][metric];
    uint64_t new = row->metrics[SIDE_NEW][metric];
    return old > new ? old - new : new - old;
}

const char *diff_status(const struct diff_row *row)
{
    if (!row->exists[SIDE_OLD] || !row->exists[SIDE_NEW])
        return row->exists[SIDE_NEW] ? "new" : "gone";
    return memcmp(row->metrics[SIDE_OLD], row->metrics[SIDE_NEW], sizeof *row->metrics) ? "changed" : "same";
}

static int compare_rows(const void *first, const void *second, void *sort)
{
    const struct diff_row *a = first;
    const struct diff_row *b = second;
    enum metric metric = *(enum metric *)sort;
    int order = compare_numbers(diff_distance(b, metric), diff_distance(a, metric));
    if (!order)
        order = compare_numbers(diff_distance(b, METRIC_ALLOCATED), diff_distance(a, METRIC_ALLOCATED));
    return order ? order : compare_numbers(b->metrics[SIDE_NEW][metric], a->metrics[SIDE_NEW][metric]);
}

struct diff diff_find(const struct diff_input inputs[SIDE_COUNT], enum top_key key, enum metric sort)
{
    struct diff diff = { 0 };
    SCOPED(map_clear)
    struct map builds =
        common_builds_find(inputs[SIDE_OLD].code->recording, inputs[SIDE_NEW].code->recording);
    SCOPED(drop_vector) struct diff_sites old = sites_of(&diff, &inputs[SIDE_OLD], key, &builds);
    SCOPED(drop_vector) struct diff_sites new = sites_of(&diff, &inputs[SIDE_NEW], key, &builds);
    diff_match(&old, &new);
    VECTOR_EACH (site, &old)
        if (!site->partner)
            fill_side(add_row(&diff), SIDE_OLD, site);
    VECTOR_EACH (site, &new) {
        struct diff_row *row = add_row(&diff);
        if (site->partner)
            fill_side(row, SIDE_OLD, site->partner);
        fill_side(row, SIDE_NEW, site);
    }
    if (diff.rows.count)
        qsort_r(diff.rows.items, diff.rows.count, sizeof *diff.rows.items, compare_rows, &sort);
    return diff;
}

void drop_diff(struct diff *diff)
{
    free(diff->rows.items);
    arena_clear(&diff->arena);
}
