#include "views/report/page.h"

#include "analysis/code/names.h"
#include "base/scoped.h"

enum { MOST_FRAMES = 48 };

/* What comes before and after the data; cmake/EmbedPage.cmake makes them out of web/. */
extern const unsigned char page_opening[], page_closing[];

struct page page_start(struct view *view, const struct page_options *options)
{
    struct page page = { view, options, json_object(), .frames = json_array() };
    page_set(&page, "frames", page.frames);
    return page;
}

void page_set(struct page *page, const char *name, json_t *value)
{
    json_object_set_new(page->data, name, value);
}

json_t *page_frame(struct page *page, struct own_code *code, const struct stack_frame *frame)
{
    uint64_t *number = map_slot(&page->frame_numbers, (uintptr_t)frame);
    if (!*number) {
        SCOPED(drop_memory) char *name = frame_short_name(frame);
        /* It follows the name, which is "vendor" too. */
        const char *module = frame->module == vendor_label ? "libraries' own" : frame->module;
        json_array_append_new(page->frames,
                              json_pack("{so so so so sb}", "name", json_printable(name), "file",
                                        json_printable(frame->location.file), "line",
                                        json_figure(frame->location.line), "module", json_printable(module),
                                        "isSystem", own_code_role(code, frame) == ROLE_SYSTEM));
        *number = json_array_size(page->frames);
    }
    return json_figure(*number - 1);
}

json_t *page_quoted_frame(struct page *page, const struct stack_frame *frame)
{
    if (frame_has_line(frame))
        VECTOR_PUSH(&page->quoted, frame);
    return page_frame(page, &page->view->code, frame);
}

json_t *page_stack(struct page *page, uint32_t stack)
{
    if (!stack)
        return json_null();
    json_t *frames = json_array();
    size_t depth = 0;
    struct stack_walk walk = recording_walk(page->view->code.recording, stack);
    for (const struct stack_frame *frame; (frame = stack_walk_next(&walk));) {
        if (depth++ < MOST_FRAMES)
            json_array_append_new(frames, page_frame(page, &page->view->code, frame));
        if (frame_is_main(frame))
            break;
    }
    return json_pack("{so so so}", "place", page_quoted_frame(page, view_place(page->view, stack)), "frames",
                     frames, "depth", json_figure(depth));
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
                     json_figure(spread->median), "most", json_figure(spread->most), "outlier",
                     spread->outlier_count ? json_figure(*spread->outliers) : json_null());
}

struct printer page_printer(void)
{
    return (struct printer){ .width = SIZE_MAX };
}

json_t *page_lines(struct printer *printer)
{
    json_t *lines = json_array();
    for (char *rest = printer->pending.bytes, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            json_array_append_new(lines, json_printable(line));
    drop_printer(printer);
    *printer = page_printer();
    return lines;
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
    json_add(&json, TAKE(page->data), JSON_COMPACT | JSON_REAL_PRECISION(6));
    struct text html = { 0 };
    text_add(&html, (const char *)page_opening);
    add_escaped(&html, text_string(&json));
    text_add(&html, (const char *)page_closing);
    map_clear(&page->frame_numbers);
    free(page->quoted.items);
    return text_take(&html);
}
