/* memloupe diff. */
#include "analysis/code/names.h"
#include "base/scoped.h"
#include "views/compare/comparing.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/run/notices.h"
#include "views/run/scope.h"

static const char *const side_names[SIDE_COUNT] = { "old", "new" };

struct comparison comparison_make(struct view *old, struct view *new)
{
    struct comparison comparison = { .views = { old, new } };
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct view *view = comparison.views[side];
        if (!view)
            continue;
        comparison.leaks[side] = view_lost_blocks(view);
        comparison.totals[side] = run_totals_find(&view->code, &comparison.leaks[side], view->filter);
    }
    return comparison;
}

struct diff comparison_diff(const struct comparison *comparison, enum top_key key, enum metric sort)
{
    struct diff_input inputs[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++)
        inputs[side] =
            (struct diff_input){ &comparison->views[side]->code, comparison->views[side]->filter,
                                 &comparison->leaks[side], &comparison->views[side]->rules->vendor };
    return diff_find(inputs, key, sort);
}

void drop_comparison(struct comparison *comparison)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        drop_leak_list(&comparison->leaks[side]);
}

static const char *describe_gap(const struct overview *overview)
{
    return !overview->tracked             ? "the heap was not tracked"
           : overview->misses_heap        ? "some allocations were not seen"
           : overview->sample_interval    ? "the figures are estimates from samples"
           : !overview->scanned           ? "leaks were not checked"
           : overview->misses_allocations ? "GPU memory may have gone unseen"
           : overview->partial            ? "some processes were not checked for leaks"
                                          : NULL;
}

void print_comparison_caveats(struct printer *printer, const struct comparison *comparison)
{
    struct view *old = comparison->views[SIDE_OLD];
    for (enum side side = old ? SIDE_OLD : SIDE_NEW; side < SIDE_COUNT; side++) {
        const char *gap = describe_gap(&comparison->totals[side].overview);
        if (gap)
            print_line(printer, STYLE_WARNING, "Note: In the %s%srun, %s; `memloupe summary` says why.",
                       old ? side_names[side] : "", old ? " " : "", gap);
    }
    /* The usual notes follow, and they are about the new run alone. */
    SCOPED(drop_memory) char *window = old ? window_note(old->code.recording, EVERY_OWNER) : NULL;
    if (window) {
        print(printer, STYLE_WARNING, "Note: ");
        print_wrapped(printer, STYLE_PLAIN, "In the old run: %s", window);
    }
}

static bool is_known(const struct comparison *comparison, enum side side, enum metric metric)
{
    return overview_knows(&comparison->totals[side].overview, metric);
}

void table_change(struct table_view *table, enum format format, enum metric metric, uint64_t old,
                  uint64_t new)
{
    table_metric(table, metric, &old);
    table_metric(table, metric, &new);
    if (format != FORMAT_TEXT) {
        table_integer(table, (int64_t)(new - old));
        return;
    }
    uint64_t distance = old > new ? old - new : new - old;
    SCOPED(drop_memory)
    char *change = xasprintf("%s%s",
                             old == new  ? ""
                             : old > new ? "-"
                                         : "+",
                             (metric_is_count(metric) ? format_count : format_size)(distance).text);
    table_figure(table, change);
}

static void add_change(struct table_view *table, const struct comparison *comparison, enum metric metric,
                       uint64_t old, uint64_t new)
{
    bool knows_old = is_known(comparison, SIDE_OLD, metric);
    bool knows_new = is_known(comparison, SIDE_NEW, metric);
    if (knows_old && knows_new) {
        table_change(table, comparison->views[SIDE_NEW]->format, metric, old, new);
        return;
    }
    table_metric(table, metric, knows_old ? &old : NULL);
    table_metric(table, metric, knows_new ? &new : NULL);
    table_text(table, NULL);
}

struct table_view *start_change_table(struct view *view, const char *last)
{
    const char *const columns[] = { "old", "new", "change", last };
    struct table_view *table = table_start(view->printer, FORMAT_TEXT, NULL);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
    return table;
}

static char *row_label(const struct diff_row *row)
{
    const struct stack_frame *old = row->frames[SIDE_OLD];
    const struct stack_frame *frame = row->frames[SIDE_NEW] ? row->frames[SIDE_NEW] : old;
    struct text label = { 0 };
    text_add(&label, row->name ? row->name : unknown_label);
    if (frame && frame_has_line(frame)) {
        const char *file = source_short_name(frame->location.file);
        text_format(&label, " (%s:%u", file, frame->location.line);
        if (old && frame_has_line(old) &&
            (old->location.line != frame->location.line ||
             strcmp(source_short_name(old->location.file), file) != 0))
            text_format(&label, ", was %s:%u", source_short_name(old->location.file), old->location.line);
        text_add(&label, ")");
    }
    if (!row->exists[SIDE_OLD] || !row->exists[SIDE_NEW])
        text_format(&label, " [%s]", diff_status(row));
    return text_take(&label);
}

static void add_text_row(struct table_view *table, const struct comparison *comparison,
                         const struct diff_row *row, enum metric sort)
{
    SCOPED(drop_memory) char *label = row_label(row);
    add_change(table, comparison, sort, row->metrics[SIDE_OLD][sort], row->metrics[SIDE_NEW][sort]);
    table_text(table, label);
}

static void print_text(const struct comparison *comparison, const struct diff *diff, enum top_key key,
                       enum metric sort)
{
    struct view *view = comparison->views[SIDE_NEW];
    struct table_view *table = start_change_table(view, "in all");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        add_change(table, comparison, metric, comparison->totals[SIDE_OLD].values[metric],
                   comparison->totals[SIDE_NEW].values[metric]);
        table_text(table, metric_names[metric]);
    }
    table_finish(table);
    print_end(view->printer);

    size_t changed = 0;
    while (changed < diff->rows.count && diff_distance(&diff->rows.items[changed], sort))
        changed++;
    if (!is_known(comparison, SIDE_OLD, sort) || !is_known(comparison, SIDE_NEW, sort)) {
        print_line(view->printer, STYLE_WARNING, "\"%s\" is not known for both runs.", metric_names[sort]);
    } else if (changed) {
        SCOPED(drop_memory) char *heading = xasprintf("%s by %s", metric_names[sort], top_key_names[key]);
        table = start_change_table(view, heading);
        for (size_t i = 0; i < view_shown(view, changed); i++)
            add_text_row(table, comparison, &diff->rows.items[i], sort);
        table_finish(table);
        if (view_shown(view, changed) < changed)
            print_line(view->printer, STYLE_FAINT, "... and %s; --limit 0 shows all.",
                       format_counted(changed - view->limit, "more change").text);
    } else {
        print_line(view->printer, STYLE_PLAIN, "No %s changed in \"%s\"; --sort chooses another metric.",
                   top_key_names[key], metric_names[sort]);
    }
    print_comparison_caveats(view->printer, comparison);
    print_notices(view, EVERY_OWNER, true);
}

static void add_place(struct table_view *table, const struct stack_frame *frame)
{
    bool has_line = frame && frame_has_line(frame);
    table_text(table, has_line ? frame->location.file : NULL);
    if (has_line)
        table_integer(table, frame->location.line);
    else
        table_text(table, NULL);
}

static void print_table(const struct comparison *comparison, const struct diff *diff, enum top_key key)
{
    static const char *const place_columns[] = { "file", "line", "old_file", "old_line" };
    static const char *const prefixes[] = { "old", "new", "change" };
    struct view *view = comparison->views[SIDE_NEW];
    SCOPED(arena_clear) struct arena names = { 0 };
    struct table_view *table = table_start(view->printer, view->format, NULL);
    table_column(table, key == KEY_TYPE ? "type" : "function");
    for (size_t i = 0; key == KEY_LINE && i < COUNT_OF(place_columns); i++)
        table_column(table, place_columns[i]);
    table_column(table, "status");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
            SCOPED(drop_memory) char *name = xasprintf("%s_%s", prefixes[i], metric_names[metric]);
            table_column(table, arena_text(&names, name));
        }
    }
    for (size_t i = 0; i < view_shown(view, diff->rows.count); i++) {
        const struct diff_row *row = &diff->rows.items[i];
        table_text(table, row->name);
        if (key == KEY_LINE) {
            add_place(table, row->frames[SIDE_NEW]);
            add_place(table, row->frames[SIDE_OLD]);
        }
        table_text(table, diff_status(row));
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            add_change(table, comparison, metric, row->metrics[SIDE_OLD][metric],
                       row->metrics[SIDE_NEW][metric]);
    }
    table_finish(table);
}

void view_diff(const struct comparison *comparison, enum top_key key, enum metric sort)
{
    SCOPED(drop_diff) struct diff diff = comparison_diff(comparison, key, sort);
    if (comparison->views[SIDE_NEW]->format == FORMAT_TEXT)
        print_text(comparison, &diff, key, sort);
    else
        print_table(comparison, &diff, key);
}

void print_largest_increases(const struct comparison *comparison, enum metric sort)
{
    enum { ROWS = 5 };
    SCOPED(drop_diff) struct diff diff = comparison_diff(comparison, KEY_LINE, sort);
    SCOPED(drop_memory) char *heading = xasprintf("%s by line", metric_names[sort]);
    struct table_view *table = start_change_table(comparison->views[SIDE_NEW], heading);
    size_t shown = 0;
    VECTOR_EACH (row, &diff.rows)
        if (row->metrics[SIDE_NEW][sort] > row->metrics[SIDE_OLD][sort] && shown++ < ROWS)
            add_text_row(table, comparison, row, sort);
    table_finish(table);
}
