#include "views/owners/owners.h"

#include "analysis/code/python.h"
#include "analysis/profile/overview.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "base/unicode.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/run/notices.h"
#include "views/run/scope.h"

enum { PROCESSES_SHOWN = 3, WIDEST_NAME = 36 };

struct owner_query view_owner_query(struct view *view, uint32_t scan, bool at_peak)
{
    return (struct owner_query){ &view->code, view->filter, &view->rules->vendor, scan, at_peak };
}

char *owners_absence(struct recording *recording, const struct owner_lists *all)
{
    const struct process_record *process =
        recording_process(recording, all->without_tree.count ? *all->without_tree.items : 0);
    SCOPED(drop_memory) char *label = process_label(recording, process->id);
    if (!process->id)
        return xstrdup(
            "No block was live at the end. To see the heap near its peak, record with `memloupe run "
            "--owners peak` and use `memloupe owners --peak`.");
    if (!process->scan)
        return xasprintf(
            "What holds the %s of %s is not known, since it was not scanned; `memloupe summary` says why.",
            format_size(process->live).text, label);
    return xasprintf(
        "What holds the %s of %s is not known. Record it with `memloupe run --owners end`, which also "
        "covers forked children and very large heaps.",
        format_size(process->live).text, label);
}

char *owner_remark(const struct owner *row)
{
    static const char *const meanings[] = {
        [OWNER_NONE] = "only weak pointers, integers or stale words lead there",
        [OWNER_LOST] = "see `memloupe leaks`",
        [OWNER_VENDOR] = "see --show-vendor",
    };
    const struct owner_record *record = &row->record;
    struct text remark = { 0 };
    if (!row->depth && meanings[record->kind])
        return xstrdup(meanings[record->kind]);
    text_add(&remark, record->type_name ? record->type_name : "");
    if (record->objects > 1)
        text_format(&remark, ", %s of them", format_count(record->objects).text);
    if (record->scope)
        text_format(&remark, "%s%s", remark.length ? ", " : "", record->scope);
    if (row->on_devices)
        text_format(&remark, "%s%s on a device", remark.length ? ", " : "",
                    format_size(row->on_devices).text);
    return text_take(&remark);
}

static void print_table(struct view *view, const struct owner_lists *all)
{
    static const char *const columns[] = { "pid",  "path",    "retained", "blocks", "type",    "depth",
                                           "kind", "objects", "scope",    "device", "holders", "stack" };
    struct table_view *table = table_start(view->printer, view->format, &view->code);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
    size_t left = view_shown(view, SIZE_MAX);
    VECTOR_EACH (list, &all->lists) {
        for (size_t i = 0; i < list->rows.count && left; i++, left--) {
            const struct owner *row = &list->rows.items[i];
            table_integer(table, recording_process(view->code.recording, list->process)->pid);
            table_text(table, row->path);
            table_size(table, row->retained);
            table_count(table, row->blocks);
            table_text(table, row->record.type_name);
            table_integer(table, row->depth);
            table_text(table, owner_kind_names[row->record.kind]);
            table_metric(table, METRIC_ALLOCATIONS, row->record.objects ? &row->record.objects : NULL);
            table_text(table, row->record.scope);
            table_size(table, row->on_devices);
            table_list(table, lines_json(row->record.holders));
            table_stack(table, row->stack);
        }
    }
    table_finish(table);
}

/* A run of rows, each with only the next below it and no blocks of its own, is one line. */
struct line {
    const struct owner *first, *last;
    unsigned depth;
    bool is_shown;
};

typedef VECTOR(struct line) line_list;

static line_list join_rows(const struct owner_list *list)
{
    line_list lines = { 0 };
    SCOPED(drop_memory) unsigned *depths = xcalloc(list->rows.count + 1, sizeof *depths);
    VECTOR_EACH (row, &list->rows) {
        bool goes_on = row->above && row[-1].depth < row->depth && row[-1].blocks == row->blocks &&
                       row->record.kind == OWNER_MEMBER && !row[-1].record.holders;
        if (goes_on && lines.count)
            lines.items[lines.count - 1].last = row;
        else
            VECTOR_PUSH(&lines, (struct line){ row, row, depths[row->above], true });
        depths[row - list->rows.items + 1] = depths[row->above] + !goes_on;
    }
    return lines;
}

static int compare_sizes(const void *first, const void *second)
{
    const struct line *a = *(const struct line *const *)first;
    const struct line *b = *(const struct line *const *)second;
    int order = compare_numbers(b->first->retained, a->first->retained);
    return order ? order : compare_numbers((uintptr_t)a, (uintptr_t)b);
}

/* A line is never larger than the one above it, so the largest form a tree. Returns how many are left out. */
static size_t choose_lines(const struct view *view, line_list *lines, uint64_t least)
{
    SCOPED(drop_vector) VECTOR(struct line *) sorted = { 0 };
    VECTOR_EACH (line, lines)
        VECTOR_PUSH(&sorted, line);
    VECTOR_SORT(&sorted, compare_sizes);
    size_t left_out = 0;
    for (size_t i = 0; i < sorted.count; i++) {
        sorted.items[i]->is_shown =
            i < view_shown(view, sorted.count) && sorted.items[i]->first->retained >= least;
        left_out += !sorted.items[i]->is_shown;
    }
    return left_out;
}

static char *name_of(const struct line *line)
{
    struct text name = { 0 };
    text_format(&name, "%*s", 2 * (int)line->depth, "");
    for (const struct owner *row = line->first; row <= line->last; row++)
        text_add(&name, row->record.step + (row == line->first && *row->record.step == ' '));
    return text_take(&name);
}

static void print_figures(struct printer *printer, uint64_t bytes, uint64_t blocks)
{
    print(printer, STYLE_PLAIN, "%10s  %10s  ", format_size(bytes).text, format_count(blocks).text);
}

static void print_holders(struct printer *printer, const struct line *line)
{
    const char *holders = line->first->record.holders;
    SCOPED(drop_text) struct text list = { 0 };
    size_t unnamed = 0;
    for (; holders && *holders; holders++) {
        text_add_bytes(&list, *holders == '\n' ? ", " : holders, *holders == '\n' ? 2 : 1);
        unnamed += *holders == '\n';
    }
    for (const char *step = line->first->record.step; *step; step++)
        unnamed -= unnamed && *step == ',';
    if (!unnamed)
        return;
    print(printer, STYLE_PLAIN, "%*s", 26 + 2 * (int)line->depth, "");
    print_wrapped(printer, STYLE_FAINT, "%s %s",
                  line->first->record.kind == OWNER_SHARED ? "held by" : "pointed to by", list.bytes);
}

static void print_row(struct view *view, const struct line *line, size_t name_width, bool is_leaf,
                      bool has_stacks)
{
    struct printer *printer = view->printer;
    struct owner shown = *line->last;
    shown.record.scope = line->first->record.scope;
    SCOPED(drop_memory) char *name = name_of(line);
    SCOPED(drop_memory) char *remark = owner_remark(&shown);
    bool has_place = has_stacks && is_leaf && shown.stack && shown.record.kind != OWNER_VENDOR &&
                     shown.record.kind != OWNER_LOST;
    print_figures(printer, shown.retained, shown.blocks);
    print(printer, shown.record.kind == OWNER_LOST ? STYLE_BAD : STYLE_STRONG, "%s", name);
    size_t width = printed_width(name);
    if (*remark || has_place)
        print(printer, STYLE_PLAIN, "%*s%s", (int)(width < name_width ? name_width - width : 0) + 2, "",
              remark);
    if (has_place) {
        print(printer, STYLE_PLAIN, "%sfrom ", *remark ? ", " : "");
        print_frame_label(printer, view_place(view, shown.stack));
    }
    print_end(printer);
    print_holders(printer, line);
}

static void print_heading(struct view *view, const struct owner_list *list)
{
    struct recording *recording = view->code.recording;
    const struct scan_record *scan = recording_scan(recording, list->scan);
    SCOPED(drop_memory) char *process = process_label(recording, list->process);
    print(view->printer, STYLE_STRONG, "%s in %s", format_size(list->total).text,
          format_counted(list->total_blocks, "block").text);
    if (list->total_on_devices)
        print(view->printer, STYLE_PLAIN, ", %s of it on devices,", format_size(list->total_on_devices).text);
    if (scan->trigger == SCAN_AT_END)
        print(view->printer, STYLE_PLAIN, " at the end");
    else if (scan->trigger != SCAN_BY_INSPECTION)
        print(view->printer, STYLE_PLAIN, "%s after %s",
              scan->trigger == SCAN_AT_PEAK ? " near the peak," : "", format_duration(scan->time).text);
    print_line(view->printer, STYLE_FAINT, "  [%s]", process);
}

/* Returns how many lines it has left out. */
static size_t print_tree(struct view *view, const struct owner_list *list, bool hides_small)
{
    enum { SMALL_SHARE = 1000, FEW_LINES = 24 };
    SCOPED(drop_vector) line_list lines = join_rows(list);
    size_t left_out =
        choose_lines(view, &lines, hides_small && lines.count > FEW_LINES ? list->total / SMALL_SHARE : 0);
    size_t name_width = 0;
    struct amount other_roots = { 0 };
    VECTOR_EACH (line, &lines) {
        SCOPED(drop_memory) char *name = name_of(line);
        if (line->is_shown && printed_width(name) > name_width && printed_width(name) <= WIDEST_NAME)
            name_width = printed_width(name);
        if (!line->is_shown && !line->depth)
            other_roots = (struct amount){ other_roots.bytes + line->first->retained,
                                           other_roots.blocks + line->first->blocks };
    }
    print_heading(view, list);
    if (lines.count)
        print_line(view->printer, STYLE_FAINT, "%10s  %10s", "retained", "blocks");
    VECTOR_EACH (line, &lines) {
        const struct line *next = line + 1 < lines.items + lines.count ? line + 1 : NULL;
        if (line->is_shown)
            print_row(view, line, name_width, !next || next->depth <= line->depth || !next->is_shown,
                      recording_scan(view->code.recording, list->scan)->trigger != SCAN_BY_INSPECTION);
    }
    if (other_roots.blocks) {
        print_figures(view->printer, other_roots.bytes, other_roots.blocks);
        print_line(view->printer, STYLE_FAINT, "(the rest)");
    }
    return left_out;
}

static void print_peak_hint(struct view *view, const struct owner_list *list, bool at_peak)
{
    const struct process_record *process = recording_process(view->code.recording, list->process);
    bool is_peak = recording_scan(view->code.recording, list->scan)->trigger == SCAN_AT_PEAK;
    if (is_peak || process->ending == ENDING_RUNNING ||
        process->live >= (at_peak ? process->peak - process->peak / 8 : process->peak / 2))
        return;
    print(view->printer, STYLE_WARNING, "Note: ");
    print_wrapped(
        view->printer, STYLE_PLAIN,
        "The heap had %s at its peak. To see what held that, record with `memloupe run --owners peak` and "
        "use `memloupe owners --peak`.",
        format_size(process->peak).text);
}

static void print_text(struct view *view, const struct owner_lists *all, const struct owner_query *query,
                       bool hides_small)
{
    size_t shown = view->limit && all->lists.count > PROCESSES_SHOWN ? PROCESSES_SHOWN : all->lists.count;
    size_t left_out = 0;
    for (size_t i = 0; i < shown; i++) {
        if (i)
            print_end(view->printer);
        left_out += print_tree(view, &all->lists.items[i], hides_small);
    }
    if (left_out)
        print_line(view->printer, STYLE_FAINT, "... and %s; --limit 0 shows all.",
                   format_counted(left_out, "smaller row").text);
    if (shown < all->lists.count)
        print_line(view->printer, STYLE_FAINT, "... and %s; --process chooses one.",
                   format_counted(all->lists.count - shown, "smaller process").text);
    if (shown && python_runs_in(view->code.recording, all->lists.items->process))
        print_note(view->printer,
                   "These paths lead through the interpreter's own C structures, since memloupe cannot name "
                   "Python's variables. `memloupe top --by type,line` says more about Python's objects.");
    else if (shown)
        print_peak_hint(view, all->lists.items, query->at_peak);
    print_notices(view, recording_scan(view->code.recording, query->scan)->process, false);
}

struct error *view_owners(struct view *view, uint32_t scan, bool at_peak)
{
    enum { USUAL_LINES = 40 };
    struct recording *recording = view->code.recording;
    struct owner_query query = view_owner_query(view, scan, at_peak);
    SCOPED(drop_owner_lists) struct owner_lists all = owners_find(&query);
    SCOPED(drop_memory) char *absence = owners_absence(recording, &all);
    if (!all.lists.count && !overview_find(recording).tracked)
        return error_new("the heap was not tracked; `memloupe summary` says why");
    if (!all.lists.count && all.without_tree.count)
        return error_new("%s", absence);
    if (view->format != FORMAT_TEXT) {
        print_table(view, &all);
        return NULL;
    }
    bool has_usual_limit = view->limit == SIZE_MAX;
    view->limit = has_usual_limit ? USUAL_LINES : view->limit;
    print_text(view, &all, &query, has_usual_limit);
    if (!all.lists.count)
        print_wrapped(view->printer, STYLE_PLAIN, "%s", absence);
    else if (all.without_tree.count &&
             recording_process(recording, *all.without_tree.items)->live > all.lists.items->total / 10)
        print_note(view->printer, absence);
    return NULL;
}
