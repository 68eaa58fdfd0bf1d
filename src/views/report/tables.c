/* The page's tables of lines, types and changes. They can be sorted by any metric, so each has the largest
 * rows by every metric. */
#include "base/scoped.h"
#include "views/report/page.h"

enum { FEWEST_ROWS = 20, ROWS_PER_METRIC = 300, PEAK_ROWS = 5 };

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
        json_object_set_new(object, "line", page_line_number(page, row->frame));
    } else {
        const struct type_record *type = recording_type(page->view->code.recording, row->type);
        json_object_set_new(object, "name", json_printable(type->name));
        json_object_set_new(object, "size", json_figure(type->size));
    }
    return object;
}

static json_t *table_by(struct page *page, enum top_key key, const struct leak_list *lost)
{
    struct view *view = page->view;
    /* This order settles the ties of every other, as it does in `top`. */
    struct top_query query = {
        .keys = { key }, .key_count = 1, .vendor = &view->rules->vendor, .sort = METRIC_ALLOCATED
    };
    SCOPED(drop_vector) struct top_rows rows = top_find(&view->code, view->filter, &query, lost);
    SCOPED(drop_memory)
    bool *chosen = page_choose_top_rows(&rows, page_room(page, FEWEST_ROWS, ROWS_PER_METRIC));
    size_t kept = 0;
    for (size_t i = 0; i < rows.count; i++)
        if (chosen[i])
            rows.items[kept++] = rows.items[i];
    query.sort = METRIC_PEAK;
    SCOPED(drop_memory)
    struct spread *spreads = page->ranks.count ? top_spreads(&view->code, view->filter, &query, NULL,
                                                             &page->ranks, rows.items, kept)
                                               : NULL;
    json_t *list = json_array();
    for (size_t i = 0; i < kept; i++) {
        json_t *row = describe_row(page, &rows.items[i], key);
        if (spreads)
            json_object_set_new(row, "spread", page_spread(&spreads[i]));
        json_array_append_new(list, row);
    }
    return page_listing(list, rows.count);
}

/* Of the largest process alone, since the others peak at other times. */
static json_t *describe_peak(struct page *page, uint32_t largest)
{
    struct view *view = page->view;
    struct top_query query = { .vendor = &view->rules->vendor,
                               .only_host = !view->filter,
                               .keys = { KEY_LINE },
                               .key_count = 1,
                               .sort = METRIC_PEAK,
                               .process = largest,
                               .only_peak = true };
    SCOPED(drop_vector) struct top_rows rows = top_find(&view->code, view->filter, &query, NULL);
    json_t *list = json_array();
    for (size_t i = 0; i < rows.count && i < PEAK_ROWS; i++)
        json_array_append_new(list, describe_row(page, &rows.items[i], KEY_LINE));
    return json_pack("{so so so so so}", "rows", list, "count", json_figure(rows.count), "image",
                     json_figure(largest), "process", page_process_label(page, largest), "time",
                     json_figure(recording_process(view->code.recording, largest)->peak_time));
}

void page_add_tables(struct page *page, const struct comparison *alone)
{
    page_set(page, "peak", describe_peak(page, alone->totals[SIDE_NEW].overview.largest));
    page_set(page, "lines", table_by(page, KEY_LINE, &alone->leaks[SIDE_NEW]));
    page_set(page, "types", table_by(page, KEY_TYPE, &alone->leaks[SIDE_NEW]));
}

static json_t *changes_by(struct page *page, const struct comparison *comparison, enum top_key key)
{
    SCOPED(drop_diff) struct diff diff = comparison_diff(comparison, key, METRIC_PEAK);
    SCOPED(drop_memory)
    bool *chosen = page_choose_rows(diff.rows.items, diff.rows.count, ROWS_PER_METRIC, distance_of);
    json_t *list = json_array();
    for (size_t i = 0; i < diff.rows.count; i++) {
        const struct diff_row *row = &diff.rows.items[i];
        if (chosen[i])
            json_array_append_new(
                list,
                json_pack("{so ss so so so so}", "name", json_printable(row->name), "status",
                          diff_status(row), "oldPlace",
                          page_frame(page, &comparison->views[SIDE_OLD]->code, row->frames[SIDE_OLD]),
                          "place", page_quoted_frame(page, row->frames[SIDE_NEW]), "old",
                          page_metrics(row->metrics[SIDE_OLD]), "new", page_metrics(row->metrics[SIDE_NEW])));
    }
    return page_listing(list, diff.rows.count);
}

void page_add_changes(struct page *page, const struct comparison *comparison)
{
    page_set(page, "changes",
             json_pack("{so so}", "line", changes_by(page, comparison, KEY_LINE), "type",
                       changes_by(page, comparison, KEY_TYPE)));
}
