/* memloupe top. */
#include "analysis/code/names.h"
#include "base/scoped.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/leaks/findings.h"
#include "views/profile/ranks.h"
#include "views/run/notices.h"

#include <inttypes.h>

enum { MAX_FUNCTION_LENGTH = 100, SEVERAL_FUNCTIONS = 1 };

/* What a key adds to a row in CSV and JSON. As text, it is one column. */
static const char *const key_columns[KEY_COUNT][4] = {
    [KEY_LINE] = { "file", "line", "place" },
    [KEY_FUNCTION] = { "function" },
    [KEY_STACK] = { "stack" },
    [KEY_MODULE] = { "module" },
    [KEY_THREAD] = { "thread", "thread_name" },
    [KEY_PROCESS] = { "process", "program" },
    [KEY_SPACE] = { "space" },
    [KEY_TYPE] = { "type" },
    [KEY_PHASE] = { "phase" },
    [KEY_RANK] = { "rank", "host" },
    [KEY_SIZE] = { "least_size", "size" },
    [KEY_LIFETIME] = { "least_lifetime", "lifetime" },
};

static void add_owned_text(struct table_view *table, char *text)
{
    table_text(table, text);
    free(text);
}

static void add_line(struct table_view *table, const struct stack_frame *frame, bool as_text)
{
    if (!as_text) {
        table_text(table, frame_has_line(frame) ? frame->location.file : NULL);
        if (frame_has_line(frame))
            table_integer(table, frame->location.line);
        else
            table_text(table, NULL);
    }
    add_owned_text(table, frame_label(frame));
}

static char *brief_name(const struct stack_frame *frame)
{
    const char *function = frame->location.function;
    return function && strlen(function) <= MAX_FUNCTION_LENGTH ? xstrdup(function) : frame_short_name(frame);
}

/* By the hash of a brief name: a function that has it, or SEVERAL_FUNCTIONS. */
static struct map find_namesakes(const struct top_row *rows, size_t count)
{
    struct map namesakes = { 0 };
    for (const struct top_row *row = rows; row < rows + count && row->frame; row++) {
        SCOPED(drop_memory) char *name = brief_name(row->frame);
        uint64_t function = hash_text(hash_text(0, row->frame->module), row->frame->location.function) | 2;
        uint64_t *known = map_slot(&namesakes, hash_text(0, name));
        *known = !*known || *known == function ? function : SEVERAL_FUNCTIONS;
    }
    return namesakes;
}

/* The first line of a Python function, which is what tells two lambdas apart; else 0. */
static uint64_t first_line_of(const struct stack_frame *frame)
{
    return frame->language ? frame->frame.offset : 0;
}

static char *function_text(const struct stack_frame *frame, const struct map *namesakes)
{
    const char *function = frame->location.function;
    SCOPED(drop_memory) char *name = brief_name(frame);
    if (!function || !frame->module)
        return TAKE(name);
    if (first_line_of(frame))
        return xasprintf("%s (%s:%" PRIu64 ")", function, source_short_name(frame->module),
                         first_line_of(frame));
    if (map_get(namesakes, hash_text(0, name)) != SEVERAL_FUNCTIONS)
        return TAKE(name);
    return xasprintf("%s (%s)", function, text_file_name(frame->module));
}

static void add_function(struct table_view *table, const struct stack_frame *frame,
                         const struct map *namesakes, bool as_text)
{
    if (as_text)
        add_owned_text(table, function_text(frame, namesakes));
    else if (frame->location.function)
        table_text(table, frame->location.function);
    else
        add_owned_text(table, frame_address_name(frame));
}

static void add_definition(struct table_view *table, const struct stack_frame *frame)
{
    table_text(table, frame->module);
    if (first_line_of(frame))
        table_count(table, first_line_of(frame));
    else
        table_text(table, NULL);
}

static bool has_key(const struct top_query *query, enum top_key key)
{
    for (size_t i = 0; i < query->key_count; i++)
        if (query->keys[i] == key)
            return true;
    return false;
}

static void add_named_number(struct table_view *table, int number, const char *name, bool as_text)
{
    if (as_text) {
        add_owned_text(table, xasprintf("%d %s", number, name ? text_file_name(name) : ""));
    } else {
        table_integer(table, number);
        table_text(table, name);
    }
}

static void add_rank(struct table_view *table, const struct rank_record *rank, bool as_text)
{
    if (rank->process) {
        add_named_number(table, (int)rank->rank, rank->host, as_text);
        return;
    }
    table_text(table, NULL);
    if (!as_text)
        table_text(table, NULL);
}

static void add_size(struct table_view *table, uint64_t most, bool as_text)
{
    uint64_t least = most > 1 ? most / 2 + 1 : 0;
    if (as_text) {
        add_owned_text(table, xasprintf("up to %s", format_size(most).text));
    } else {
        table_size(table, least);
        table_size(table, most);
    }
}

static void add_lifetime(struct table_view *table, uint64_t bound, bool as_text)
{
    enum { SHORTEST = 1000 };
    if (as_text) {
        add_owned_text(table,
                       bound ? xasprintf("under %s", format_interval(bound).text) : xstrdup("never freed"));
    } else if (bound) {
        table_count(table, bound > SHORTEST ? bound / 10 : 0);
        table_count(table, bound);
    } else {
        table_text(table, NULL);
        table_text(table, NULL);
    }
}

static void add_key(struct view *view, struct table_view *table, enum top_key key, const struct top_row *row,
                    const struct map *namesakes)
{
    bool as_text = view->format == FORMAT_TEXT;
    const struct thread_record *thread = recording_thread(view->code.recording, row->thread);
    const struct process_record *process = recording_process(view->code.recording, row->process);
    switch (key) {
    case KEY_LINE:
        if (row->frame->module == vendor_label && as_text)
            table_text(table, "the vendor libraries' own (see --show-vendor)");
        else
            add_line(table, row->stack ? view_place(view, row->stack) : row->frame, as_text);
        break;
    case KEY_FUNCTION:
        add_function(table, row->frame, namesakes, as_text);
        break;
    case KEY_STACK:
        table_stack(table, row->stack);
        break;
    case KEY_MODULE:
        table_text(table, row->module_frame->module);
        break;
    case KEY_THREAD:
        add_named_number(table, thread->tid, thread->name, as_text);
        break;
    case KEY_PROCESS:
        add_named_number(table, process->pid, as_text ? process_name(process).text : process->program,
                         as_text);
        break;
    case KEY_TYPE:
        table_text(table, as_text && !row->type ? unknown_label
                                                : recording_type(view->code.recording, row->type)->name);
        break;
    case KEY_PHASE:
        table_text(table, recording_phase(view->code.recording, row->phase)->name);
        break;
    case KEY_RANK:
        add_rank(table, recording_rank(view->code.recording, row->process), as_text);
        break;
    case KEY_SIZE:
        add_size(table, row->size, as_text);
        break;
    case KEY_LIFETIME:
        add_lifetime(table, row->lifetime, as_text);
        break;
    default:
        table_text(table, space_names[row->space]);
    }
}

static void add_metrics(struct table_view *table, const struct top_row *row, const struct overview *overview,
                        const struct spread *spread, enum metric sort, bool as_text)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        table_metric(table, metric, overview_knows(overview, metric) ? &row->metrics[metric] : NULL);
    if (spread)
        add_spread_cells(table, spread, metric_is_count(sort), as_text);
}

/* As text the keys come last, since their width varies most. */
static void declare_columns(struct table_view *table, const struct top_query *query, bool as_text,
                            bool has_spread)
{
    for (size_t i = 0; !as_text && i < query->key_count; i++)
        for (const char *const *name = key_columns[query->keys[i]]; *name; name++)
            table_column(table, *name);
    for (const char *const *name = metric_names; *name; name++)
        table_column(table, *name);
    if (has_spread)
        declare_spread_columns(table, as_text);
    for (size_t i = 0; as_text && i < query->key_count; i++)
        table_column(table, top_key_names[query->keys[i]]);
    if (!as_text && has_key(query, KEY_FUNCTION)) {
        table_column(table, "defined_in");
        table_column(table, "first_line");
    }
}

static struct error *check_keys(struct view *view, const struct top_query *query,
                                const struct overview *overview)
{
    for (size_t i = 0; i < query->key_count; i++)
        if ((query->keys[i] == KEY_SIZE || query->keys[i] == KEY_LIFETIME) && overview->largest &&
            !recording_process(view->code.recording, overview->largest)->detailed)
            return error_new("the key \"%s\" needs a recording made with `memloupe run --detail`",
                             top_key_names[query->keys[i]]);
    return NULL;
}

static bool spans_processes(const struct top_query *query)
{
    return !has_key(query, KEY_RANK) && !has_key(query, KEY_PROCESS) && !has_key(query, KEY_THREAD);
}

struct error *view_top(struct view *view, const struct top_query *query)
{
    struct overview overview = overview_find(view->code.recording);
    struct error *error = check_keys(view, query, &overview);
    if (error)
        return error;
    SCOPED(drop_leak_list) struct leak_list leaks = view_lost_blocks(view);
    SCOPED(drop_vector) struct top_rows rows = top_find(&view->code, view->filter, query, &leaks);

    bool as_text = view->format == FORMAT_TEXT;
    struct table_view *table = table_start(view->printer, view->format, &view->code);
    size_t shown = view_shown(view, rows.count);
    SCOPED(drop_vector) struct rank_values ranks = ranks_to_compare(view);
    SCOPED(drop_memory)
    struct spread *spreads =
        ranks.count && spans_processes(query)
            ? top_spreads(&view->code, view->filter, query, &leaks, &ranks, rows.items, shown)
            : NULL;
    SCOPED(map_clear) struct map namesakes = find_namesakes(rows.items, as_text ? shown : 0);
    declare_columns(table, query, as_text, spreads);
    for (size_t i = 0; i < shown; i++) {
        if (as_text)
            add_metrics(table, &rows.items[i], &overview, spreads ? &spreads[i] : NULL, query->sort, as_text);
        for (size_t k = 0; k < query->key_count; k++)
            add_key(view, table, query->keys[k], &rows.items[i], &namesakes);
        if (!as_text)
            add_metrics(table, &rows.items[i], &overview, spreads ? &spreads[i] : NULL, query->sort, as_text);
        if (!as_text && has_key(query, KEY_FUNCTION))
            add_definition(table, rows.items[i].frame);
    }
    table_finish(table);
    if (as_text && shown < rows.count)
        print_line(view->printer, STYLE_FAINT, "... and %s; --limit 0 shows all.",
                   format_counted(rows.count - shown, "more row").text);
    if (as_text && spreads)
        print_line(view->printer, STYLE_FAINT,
                   "Figures are sums over %s; least, median and most are one rank's %s.",
                   format_counted(ranks.count, "rank").text, metric_names[query->sort]);
    else if (as_text && overview.processes > 1 && spans_processes(query))
        print_line(view->printer, STYLE_FAINT,
                   "\"peak\" adds up the processes, each at the moment of its own peak.");
    if (as_text && overview.unscanned)
        print_leak_caveats(view->printer, view->code.recording, &leaks, &overview);
    if (as_text)
        print_notices(view, EVERY_OWNER, true);
    return NULL;
}
