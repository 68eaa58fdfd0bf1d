/* The few lines of source around each place that the page names. */
#include "views/profile/sources.h"

#include "base/scoped.h"
#include "base/sort.h"
#include "base/unicode.h"
#include "views/report/page.h"

enum { CONTEXT_LINES = 4, MOST_COLUMNS = 240, TAB_WIDTH = 4 };

static json_t *quote_line(const char *line)
{
    SCOPED(drop_text) struct text text = { 0 };
    for (size_t column = 0; *line && column <= MOST_COLUMNS;) {
        size_t start = text.length;
        size_t length = strcspn(line, "\t");
        if (length)
            text_add_bytes(&text, line, length);
        else
            text_format(&text, "%*s", (int)(TAB_WIDTH - column % TAB_WIDTH), "");
        column += printed_width(text.bytes + start);
        line += length ? length : 1;
    }
    size_t fitting = length_that_fits(text_string(&text), MOST_COLUMNS);
    bool is_cut = fitting < text.length;
    text.length = fitting;
    text_add(&text, is_cut ? "..." : "");
    return json_printable(text.bytes);
}

static void quote_around(json_t *lines, const struct words *source, size_t line)
{
    for (size_t number = line > CONTEXT_LINES ? line - CONTEXT_LINES : 1;
         number <= line + CONTEXT_LINES && number <= source->count; number++) {
        SCOPED(drop_memory) char *key = xasprintf("%zu", number);
        if (!json_object_get(lines, key))
            json_object_set_new(lines, key, quote_line(source->items[number - 1]));
    }
}

static int compare_files(const void *first, const void *second)
{
    const struct stack_frame *const *a = first;
    const struct stack_frame *const *b = second;
    return strcmp((*a)->location.file, (*b)->location.file);
}

void page_add_sources(struct page *page)
{
    if (page->options->without_source)
        return;
    json_t *files = json_array();
    VECTOR_SORT(&page->quoted, compare_files);
    const struct stack_frame **frames = page->quoted.items;
    for (size_t start = 0, end = 0; start < page->quoted.count; start = end) {
        const char *path = frames[start]->location.file;
        SCOPED(drop_found_source)
        struct found_source source = source_find(page->view->code.recording, page->options->source_map, path);
        json_t *lines = json_object();
        for (; end < page->quoted.count && !compare_files(&frames[start], &frames[end]); end++)
            quote_around(lines, &source.text.lines, frames[end]->location.line);
        json_array_append_new(files, json_pack("{so so so}", "file", json_printable(path), "doubt",
                                               json_printable(source.doubt), "lines", lines));
    }
    json_object_set_new(page->data, "sources", files);
}
