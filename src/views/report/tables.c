/* The page's tables of lines, types and changes. They can be sorted by any metric, so each has the largest
 * rows by every metric. */
#include "analysis/profile/overview.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "views/format/frames.h"
#include "views/profile/ranks.h"
#include "views/report/page.h"

enum { ROWS_PER_METRIC = 300, PEAK_ROWS = 5 };

struct ranked {
    uint64_t value;
    size_t row;
};

static int compare_ranked(const void *first, const void *second)
{
    const struct ranked *a = first;
    const struct ranked *b = second;
    int order = compare_numbers(b->value, a->value);
    return order ? order : compare_numbers(a->row, b->row);
}

/* A flag for each row, which the caller frees. */
static bool *choose_rows(const void *rows, size_t count,
                         uint64_t (*value_of)(const void *, size_t, enum metric))
{
    bool *chosen = xcalloc(count + 1, sizeof *chosen);
    SCOPED(drop_memory) struct ranked *ranking = xcalloc(count + 1, sizeof *ranking);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        for (size_t row = 0; row < count; row++)
            ranking[row] = (struct ranked){ value_of(rows, row, metric), row };
        qsort(ranking, count, sizeof *ranking, compare_ranked);
        for (size_t i = 0; i < count && i < ROWS_PER_METRIC; i++)
            chosen[ranking[i].row] = true;
    }
    return chosen;
}

static uint64_t metric_of(const void *rows, size_t row, enum metric metric)
{
    return ((const struct top_row *)rows)[row].metrics[metric];
}

static uint64_t distance_of(const void *rows, size_t row, enum metric metric)
{
    return diff_distance((const struct diff_row *)rows + row, metric);
}

static json_t *describe_row(struct page *page, const struct top_row *row, enum top_key key)
{
    json_t *object = page_metrics(row->metrics);
    if (key == KEY_LINE) {
        json_object_set_new(
            object, "place",
            page_quoted_frame(page, row->stack ? view_place(page->view, row->stack) : row->frame));
    } else {
        const struct type_record *type = recording_type(page->view->code.recording, row->type);
        json_object_set_new(object, "name", json_printable(type->name));
        json_object_set_new(object, "size", json_figure(type->size));
    }
    return object;
}

static json_t *table_by(struct page *page, enum top_key key, const struct leak_list *lost)
{
    struct top_query query = { .keys = { key }, .key_count = 1, .vendor = &page->view->rules->vendor };
    SCOPED(drop_vector) struct top_rows rows = top_find(&page->view->code, page->view->filter, &query, lost);
    SCOPED(drop_memory) bool *chosen = choose_rows(rows.items, rows.count, metric_of);
    json_t *list = json_array();
    size_t kept = 0;
    for (size_t i = 0; i < rows.count; i++)
        if (chosen[i])
            rows.items[kept++] = rows.items[i];
    SCOPED(drop_vector) struct rank_values ranks = ranks_to_compare(page->view);
    query.sort = METRIC_PEAK;
    SCOPED(drop_memory)
    struct spread *spreads = ranks.count ? top_spreads(&page->view->code, page->view->filter, &query, NULL,
                                                       &ranks, rows.items, kept)
                                         : NULL;
    for (size_t i = 0; i < kept; i++) {
        json_t *row = describe_row(page, &rows.items[i], key);
        json_object_set_new(row, "spread", page_spread(spreads ? &spreads[i] : NULL));
        json_array_append_new(list, row);
    }
    return json_pack("{so so}", "rows", list, "count", json_figure(rows.count));
}

/* Of the largest process alone, since the others peak at other times. */
static json_t *describe_peak(struct page *page)
{
    struct recording *recording = page->view->code.recording;
    struct overview overview = overview_filtered(recording, page->view->filter);
    struct top_query query = { .vendor = &page->view->rules->vendor,
                               .only_host = true,
                               .keys = { KEY_LINE },
                               .key_count = 1,
                               .sort = METRIC_PEAK,
                               .process = overview.largest,
                               .only_peak = true };
    SCOPED(drop_vector) struct top_rows rows = top_find(&page->view->code, page->view->filter, &query, NULL);
    json_t *list = json_array();
    for (size_t i = 0; i < rows.count && i < PEAK_ROWS; i++)
        json_array_append_new(list, describe_row(page, &rows.items[i], KEY_LINE));
    SCOPED(drop_memory) char *process = process_label(recording, overview.largest);
    return json_pack("{so so so so}", "rows", list, "count", json_figure(rows.count), "process",
                     json_printable(process), "time",
                     json_figure(recording_process(recording, overview.largest)->peak_time));
}

void page_add_tables(struct page *page, const struct leak_list *lost)
{
    page_set(page, "peak", describe_peak(page));
    page_set(page, "lines", table_by(page, KEY_LINE, lost));
    page_set(page, "types", table_by(page, KEY_TYPE, lost));
}

static json_t *changes_by(struct page *page, const struct comparison *comparison, enum top_key key)
{
    SCOPED(drop_diff) struct diff diff = comparison_diff(comparison, key, METRIC_PEAK);
    SCOPED(drop_memory) bool *chosen = choose_rows(diff.rows.items, diff.rows.count, distance_of);
    json_t *list = json_array();
    for (size_t i = 0; i < diff.rows.count; i++) {
        const struct diff_row *row = &diff.rows.items[i];
        const struct stack_frame *old = row->frames[SIDE_OLD];
        const struct stack_frame *new = row->frames[SIDE_NEW];
        if (chosen[i])
            json_array_append_new(
                list,
                json_pack("{so ss so so so so}", "name", json_printable(row->name), "status",
                          diff_status(row), "oldPlace",
                          old ? page_frame(page, &comparison->views[SIDE_OLD]->code, old) : json_null(),
                          "place", new ? page_quoted_frame(page, new) : json_null(), "old",
                          page_metrics(row->metrics[SIDE_OLD]), "new", page_metrics(row->metrics[SIDE_NEW])));
    }
    return json_pack("{so so}", "rows", list, "count", json_figure(diff.rows.count));
}

void page_add_changes(struct page *page, const struct comparison *comparison)
{
    page_set(page, "changes",
             json_pack("{so so}", "line", changes_by(page, comparison, KEY_LINE), "type",
                       changes_by(page, comparison, KEY_TYPE)));
}
