#include "views/report/page.h"

#include "base/scoped.h"
#include "base/sort.h"
#include "views/format/frames.h"
#include "views/profile/ranks.h"

/* What comes before and after the data; cmake/EmbedPage.cmake makes them out of web/. */
extern const unsigned char page_opening[], page_closing[];

static struct page_list start_list(json_t *data, const char *name)
{
    struct page_list list = { .items = json_array() };
    json_object_set_new(data, name, list.items);
    return list;
}

struct page page_start(struct view *view, const struct page_options *options)
{
    struct page page = { view, options, json_object(), .scope = json_object(), .thrift = 1 };
    page.texts = start_list(page.data, "texts");
    page.frames = start_list(page.data, "frames");
    page.calls = start_list(page.data, "calls");
    page.stacks = start_list(page.data, "stacks");
    json_object_set_new(page.data, "whole", page.scope);
    return page;
}

void page_set(struct page *page, const char *name, json_t *value)
{
    json_object_set_new(page->scope, name, value);
}

size_t page_room(const struct page *page, size_t least, size_t most)
{
    return most / page->thrift > least ? most / page->thrift : least;
}

json_t *page_listing(json_t *rows, size_t count)
{
    return json_pack("{so so}", "rows", rows, "count", json_figure(count));
}

json_t *page_metrics(const uint64_t *metrics)
{
    json_t *object = json_object();
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        json_object_set_new(object, metric_names[metric], json_figure(metrics[metric]));
    return object;
}

json_t *page_spread(const struct spread *spread)
{
    if (!spread)
        return json_null();
    return json_pack("{so so so so}", "least", json_figure(spread->least), "median",
                     json_figure(spread->median), "most", json_figure(spread->most), "outliers",
                     spread->outlier_count ? json_string(format_outliers(spread).text) : json_null());
}

json_t *page_process_label(struct page *page, uint32_t process)
{
    SCOPED(drop_memory) char *label = process_label(page->view->code.recording, process);
    return json_printable(label);
}

struct printer *page_start_lines(struct page *page)
{
    struct printer *usual = page->view->printer;
    page->view->printer = xmalloc(sizeof *usual);
    *page->view->printer = (struct printer){ .width = SIZE_MAX };
    return usual;
}

json_t *page_take_lines(struct page *page, struct printer *usual)
{
    SCOPED(drop_memory) struct printer *printer = page->view->printer;
    page->view->printer = usual;
    json_t *lines = json_array();
    for (char *rest = printer->pending.bytes, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            json_array_append_new(lines, json_printable(line + strspn(line, " ")));
    drop_printer(printer);
    return lines;
}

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

bool *page_choose_rows(const void *rows, size_t count, size_t most,
                       uint64_t (*value_of)(const void *rows, size_t row, enum metric))
{
    bool *chosen = xcalloc(count + 1, sizeof *chosen);
    if (count <= most)
        return memset(chosen, true, count);
    SCOPED(drop_memory) struct ranked *ranking = xcalloc(count, sizeof *ranking);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        for (size_t row = 0; row < count; row++)
            ranking[row] = (struct ranked){ value_of(rows, row, metric), row };
        qsort(ranking, count, sizeof *ranking, compare_ranked);
        for (size_t i = 0; i < most; i++)
            chosen[ranking[i].row] = true;
    }
    return chosen;
}

static uint64_t metric_of(const void *rows, size_t row, enum metric metric)
{
    return ((const struct top_row *)rows)[row].metrics[metric];
}

bool *page_choose_top_rows(const struct top_rows *rows, size_t most)
{
    return page_choose_rows(rows->items, rows->count, most, metric_of);
}

/* Without a "<", no text can end the element that holds the data, or open a comment in it. */
static void add_escaped(struct text *html, const char *json)
{
    for (const char *bracket; (bracket = strchr(json, '<')); json = bracket + 1) {
        text_add_bytes(html, json, (size_t)(bracket - json));
        text_add(html, "\\u003c");
    }
    text_add(html, json);
}

char *page_finish(struct page *page)
{
    SCOPED(drop_text) struct text json = { 0 };
    json_add(&json, TAKE(page->data), JSON_COMPACT);
    struct text html = { 0 };
    text_add(&html, (const char *)page_opening);
    add_escaped(&html, text_string(&json));
    text_add(&html, (const char *)page_closing);
    map_clear(&page->texts.numbers);
    map_clear(&page->frames.numbers);
    map_clear(&page->calls.numbers);
    map_clear(&page->stacks.numbers);
    map_clear(&page->line_numbers);
    free(page->quoted.items);
    free(page->ranks.items);
    return text_take(&html);
}
