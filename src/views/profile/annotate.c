#include "views/profile/annotate.h"

#include "analysis/code/python.h"
#include "analysis/profile/annotation.h"
#include "analysis/profile/overview.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "views/format/units.h"
#include "views/profile/sources.h"
#include "views/run/notices.h"

enum { DEFAULT_CONTEXT = 2, TAB_WIDTH = 8, BYTES_WIDTH = 10, CALLS_WIDTH = 11 };

struct annotated_file {
    const struct line_figures *first, *end;
    uint64_t own, most; /* In the metric. */
};

struct annotated_files {
    struct annotated_file *items;
    size_t count, capacity;
};

static bool is_named(const char *wanted, const char *path, const char *found_at)
{
    SCOPED(drop_memory) char *real = realpath(wanted, NULL);
    SCOPED(drop_memory) char *real_source = real ? realpath(found_at, NULL) : NULL;
    size_t spare = strlen(path) - strlen(wanted);
    return (real_source && strcmp(real, real_source) == 0) ||
           (text_ends_with(path, wanted) && (!spare || path[spare - 1] == '/'));
}

static int compare_files(const void *first, const void *second)
{
    const struct annotated_file *a = first;
    const struct annotated_file *b = second;
    int order = compare_numbers(b->own, a->own);
    order = order ? order : compare_numbers(b->most, a->most);
    return order ? order : strcmp(a->first->file, b->first->file);
}

static bool is_worth_reading(const struct annotated_file *file)
{
    return !python_is_pseudo_file(file->first->file) &&
           (file->own || !python_is_in_package(file->first->file));
}

static struct error *choose_files(struct view *view, const struct annotation *lines,
                                  const struct annotate_options *options, struct annotated_files *files)
{
    SCOPED(drop_memory) bool *found = xcalloc(options->sources.count + 1, sizeof *found);
    for (size_t next = 0; next < lines->count;) {
        struct annotated_file file = { .first = &lines->items[next] };
        bool is_chosen = false;
        for (; next < lines->count && strcmp(lines->items[next].file, file.first->file) == 0; next++) {
            const struct line_figures *line = &lines->items[next];
            file.own += line->own[options->metric];
            file.most = line->total[options->metric] > file.most ? line->total[options->metric] : file.most;
            is_chosen |= !line->is_system && !options->sources.count;
        }
        file.end = lines->items + next;
        is_chosen &= view->format != FORMAT_TEXT || is_worth_reading(&file);
        SCOPED(drop_memory) char *path = source_relocate(options->source_map, file.first->file);
        for (size_t i = 0; i < options->sources.count; i++)
            if (is_named(options->sources.items[i], file.first->file, path))
                is_chosen = found[i] = true;
        if (is_chosen)
            VECTOR_PUSH(files, file);
    }
    for (size_t i = 0; i < options->sources.count; i++)
        if (!found[i])
            return error_new(
                "no allocation%s passes through %s; without SOURCE, annotate shows the files that have some",
                view->filter ? " that matches the filters" : "", options->sources.items[i]);
    VECTOR_SORT(files, compare_files);
    return NULL;
}

static const char *text_of(const struct found_source *source, uint32_t line)
{
    return line - 1 < source->text.lines.count ? source->text.lines.items[line - 1] : NULL;
}

static void print_figures(struct printer *printer, enum style style, const uint64_t *figures,
                          enum metric metric)
{
    bool is_count = metric == METRIC_TEMPORARY;
    bool is_blank = !figures || !(figures[metric] || figures[METRIC_ALLOCATIONS]);
    print(printer, style, "%*s%*s", BYTES_WIDTH,
          is_blank ? "" : (is_count ? format_count : format_size)(figures[metric]).text, CALLS_WIDTH,
          is_blank ? "" : format_count(figures[METRIC_ALLOCATIONS]).text);
}

static void print_source_line(struct printer *printer, const struct line_figures *figures, enum metric metric,
                              uint32_t line, const char *text)
{
    print_figures(printer, STYLE_STRONG, figures ? figures->own : NULL, metric);
    print_figures(printer, STYLE_PLAIN, figures ? figures->total : NULL, metric);
    print(printer, STYLE_FAINT, " %6u%s", line, text && *text ? "  " : "");
    size_t margin = printer->column;
    for (const char *part = text ? text : ""; *part; part += *part == '\t') {
        int length = (int)strcspn(part, "\t");
        print(printer, STYLE_PLAIN, "%.*s", length, part);
        part += length;
        if (*part)
            print(printer, STYLE_PLAIN, "%*s", (int)(TAB_WIDTH - (printer->column - margin) % TAB_WIDTH), "");
    }
    print_end(printer);
}

static void print_file(struct view *view, const struct annotated_file *file,
                       const struct found_source *source, const struct annotate_options *options)
{
    struct printer *printer = view->printer;
    print_line(printer, STYLE_PLACE, "%s", source->path);
    if (source->doubt)
        print_wrapped(printer, STYLE_WARNING, "%s", source->doubt);
    print_line(printer, STYLE_FAINT, "%*s%*s", BYTES_WIDTH + CALLS_WIDTH, "on this line",
               BYTES_WIDTH + CALLS_WIDTH, "with callees");
    for (int twice = 0; twice < 2; twice++)
        print(printer, STYLE_FAINT, "%*s%*s", BYTES_WIDTH, metric_names[options->metric], CALLS_WIDTH,
              "calls");
    print_end(printer);
    uint64_t context = options->context >= 0    ? (uint64_t)options->context
                       : options->sources.count ? UINT32_MAX
                                                : DEFAULT_CONTEXT;
    uint64_t next = 1;
    for (const struct line_figures *line = file->first; line < file->end; line++) {
        uint64_t from = line->line > context ? line->line - context : 1;
        if (from > next && line > file->first && source->text.bytes)
            print_line(printer, STYLE_FAINT, "%*s", 2 * (BYTES_WIDTH + CALLS_WIDTH) + 7, "...");
        for (next = from > next ? from : next; next < line->line && text_of(source, (uint32_t)next); next++)
            print_source_line(printer, NULL, options->metric, (uint32_t)next,
                              text_of(source, (uint32_t)next));
        print_source_line(printer, line, options->metric, line->line, text_of(source, line->line));
        uint64_t end = line + 1 < file->end && line[1].line <= line->line + context
                           ? line[1].line
                           : line->line + context + 1;
        for (next = (uint64_t)line->line + 1; next < end && text_of(source, (uint32_t)next); next++)
            print_source_line(printer, NULL, options->metric, (uint32_t)next,
                              text_of(source, (uint32_t)next));
    }
    print_end(printer);
}

static struct table_view *start_table(struct view *view)
{
    struct table_view *table = table_start(view->printer, view->format, NULL);
    table_column(table, "file");
    table_column(table, "line");
    for (size_t i = 0; i < 2 * (size_t)METRIC_COUNT; i++) {
        SCOPED(drop_memory)
        char *name = xasprintf("%s%s", i < METRIC_COUNT ? "" : "total_", metric_names[i % METRIC_COUNT]);
        table_column(table, name);
    }
    table_column(table, "source");
    return table;
}

static void add_rows(struct table_view *table, const struct annotated_file *file,
                     const struct found_source *source, const struct overview *overview)
{
    for (const struct line_figures *line = file->first; line < file->end; line++) {
        table_text(table, line->file);
        table_integer(table, line->line);
        for (size_t i = 0; i < 2 * (size_t)METRIC_COUNT; i++) {
            if (!overview_knows(overview, i % METRIC_COUNT))
                table_text(table, NULL);
            else
                table_count(table, (i < METRIC_COUNT ? line->own : line->total)[i % METRIC_COUNT]);
        }
        table_text(table, text_of(source, line->line));
    }
}

static void print_without_file(struct view *view, const struct annotation *lines)
{
    uint64_t bytes = 0;
    uint64_t calls = 0;
    VECTOR_EACH (line, lines) {
        if (!line->is_system && python_is_pseudo_file(line->file)) {
            bytes += line->own[METRIC_ALLOCATED];
            calls += line->own[METRIC_ALLOCATIONS];
        }
    }
    if (calls)
        print_wrapped(
            view->printer, STYLE_PLAIN,
            "%s in %s came from Python code that has no file, such as <string>; see `memloupe top`.",
            format_size(bytes).text, format_counted(calls, "call").text);
}

static void print_remainder(struct view *view, const struct annotation *lines, size_t file_count)
{
    if (view_shown(view, file_count) < file_count)
        print_line(view->printer, STYLE_FAINT, "... and %s; --limit 0 shows all.",
                   format_counted(file_count - view->limit, "more file").text);
    if (!file_count)
        print_line(view->printer, STYLE_PLAIN, "No allocation has a line in the program's own source.");
    print_without_file(view, lines);
    if (lines->without_line[METRIC_ALLOCATIONS])
        print_wrapped(
            view->printer, STYLE_WARNING,
            "%s in %s came from code without source lines. Build it with -g, or see `memloupe top`.",
            format_size(lines->without_line[METRIC_ALLOCATED]).text,
            format_counted(lines->without_line[METRIC_ALLOCATIONS], "call").text);
    print_notices(view, EVERY_OWNER, false);
}

struct error *view_annotate(struct view *view, const struct annotate_options *options)
{
    struct recording *recording = view->code.recording;
    struct overview overview = overview_find(recording);
    if (overview.tracked && !overview_knows(&overview, options->metric))
        return overview_require(&overview, options->metric);
    SCOPED(drop_leak_list) struct leak_list leaks = view_lost_blocks(view);
    SCOPED(drop_vector)
    struct annotation lines = annotation_find(&view->code, view->filter, &leaks, &view->rules->vendor);
    SCOPED(drop_vector) struct annotated_files files = { 0 };
    struct error *error = choose_files(view, &lines, options, &files);
    if (error)
        return error;
    struct table_view *table = view->format == FORMAT_TEXT ? NULL : start_table(view);
    for (size_t i = 0; i < files.count && i < view_shown(view, files.count); i++) {
        SCOPED(drop_found_source)
        struct found_source source = source_find(recording, options->source_map, files.items[i].first->file);
        if (table)
            add_rows(table, &files.items[i], &source, &overview);
        else
            print_file(view, &files.items[i], &source, options);
        if (table && source.doubt && !python_is_pseudo_file(files.items[i].first->file))
            print_line(options->remarks, STYLE_WARNING, "%s: %s", source.path, source.doubt);
    }
    if (table)
        table_finish(table);
    else
        print_remainder(view, &lines, files.count);
    return NULL;
}
