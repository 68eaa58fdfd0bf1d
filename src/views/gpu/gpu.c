/* The tables of memloupe gpu. */
#include "views/gpu/gpu.h"

#include "base/scoped.h"
#include "views/format/frames.h"
#include "views/format/units.h"

#include <inttypes.h>

static struct table_view *start_table(struct view *view, const char *const *columns, size_t count)
{
    struct table_view *table = table_start(view->printer, view->format, &view->code);
    for (size_t i = 0; i < count; i++)
        table_column(table, columns[i]);
    return table;
}

static bool has_contexts(struct recording *recording, struct filter *filter)
{
    struct gpu_context_record context;
    SCOPED(drop_cursor)
    struct record_cursor *contexts = FILTERED_READ(recording, filter, &context, EVERY_OWNER);
    return cursor_next(contexts);
}

static void print_memory(struct view *view)
{
    static const char *const columns[] = { "pid",         "api",       "device", "name", "context", "space",
                                           "allocations", "allocated", "peak",   "live", "taken" };
    struct table_view *table = start_table(view, columns, COUNT_OF(columns));
    struct gpu_context_record context;
    SCOPED(drop_cursor)
    struct record_cursor *contexts = FILTERED_READ(view->code.recording, view->filter, &context, EVERY_OWNER);
    for (size_t row = 1; view_shown(view, row) == row && cursor_next(contexts); row++) {
        SCOPED(drop_memory) char *handle = context.handle ? xasprintf("0x%" PRIx64, context.handle) : NULL;
        table_integer(table, recording_process(view->code.recording, context.process)->pid);
        table_text(table, context.api);
        if (context.device < 0)
            table_text(table, NULL);
        else
            table_integer(table, context.device);
        table_text(table, context.name);
        table_text(table, handle);
        table_text(table, space_names[context.space]);
        table_count(table, context.allocations);
        table_size(table, context.allocated);
        table_size(table, context.peak);
        table_size(table, context.live);
        table_size(table, context.taken);
    }
    table_finish(table);
}

static void add_time(struct table_view *table, bool is_known, uint64_t nanoseconds)
{
    if (is_known)
        table_interval(table, nanoseconds);
    else
        table_text(table, NULL);
}

static void print_calls_for_programs(struct view *view, const struct gpu_sites *sites)
{
    static const char *const columns[] = {
        "call",
        "purpose",
        "function",
        "file",
        "line",
        "count",
        "bytes",
        "pageable",
        "host_first_ns",
        "host_median_ns",
        "host_p99_ns",
        "host_total_ns",
        "queue_first_ns",
        "queue_median_ns",
        "queue_p99_ns",
        "queue_total_ns",
        "device_first_ns",
        "device_median_ns",
        "device_p99_ns",
        "device_total_ns",
        "stack",
    };
    struct table_view *table = start_table(view, columns, COUNT_OF(columns));
    for (const struct gpu_site *site = sites->items;
         site && site < sites->items + view_shown(view, sites->count); site++) {
        table_text(table, site->function);
        table_text(table, purpose_names[site->purpose]);
        table_text(table, site->place->location.function);
        table_text(table, site->place->location.file);
        if (site->place->location.line)
            table_integer(table, site->place->location.line);
        else
            table_text(table, NULL);
        table_count(table, site->calls);
        table_size(table, site->bytes);
        table_count(table, site->pageable);
        for (const struct durations *time = site->measures; time <= site->measures + MEASURE_DEVICE; time++) {
            add_time(table, time->calls, time->first);
            add_time(table, time->calls > 1, time->median);
            add_time(table, time->calls > 1, time->percentile_99);
            add_time(table, time->calls, time->first + time->total);
        }
        table_stack(table, site->stack);
    }
    table_finish(table);
}

static void print_calls_for_people(struct view *view, const struct gpu_sites *sites)
{
    static const char *const columns[] = { "call", "count",    "bytes", "first",
                                           "host", "host p99", "queue", "device" };
    enum { UNTIMED_COLUMNS = 3 };
    struct table_view *table =
        start_table(view, columns, sites->is_timed ? COUNT_OF(columns) : UNTIMED_COLUMNS);
    table_column(table, "from");
    for (const struct gpu_site *site = sites->items; site < sites->items + view_shown(view, sites->count);
         site++) {
        table_text(table, site->function);
        table_count(table, site->calls);
        if (site->bytes)
            table_size(table, site->bytes);
        else
            table_text(table, NULL);
        if (sites->is_timed) {
            const struct durations *host = &site->measures[MEASURE_HOST];
            add_time(table, host->calls, host->first);
            add_time(table, host->calls > 1, host->median);
            add_time(table, host->calls > 1, host->percentile_99);
            for (const struct durations *time = host + 1; time <= site->measures + MEASURE_DEVICE; time++)
                add_time(table, time->calls, time->calls > 1 ? time->median : time->first);
        }
        SCOPED(drop_memory) char *place = frame_label(view_place(view, site->stack));
        table_text(table, place);
    }
    table_finish(table);
    if (view_shown(view, sites->count) < sites->count)
        print_line(view->printer, STYLE_FAINT, "... and %s; --limit 0 shows all.",
                   format_counted(sites->count - view->limit, "more site").text);
    print_wrapped(
        view->printer, STYLE_FAINT, "%s",
        sites->is_timed
            ? "Times are for one call: the host's in the first call, its median and 99th percentile in "
              "the others, and the medians of the delay in the queue and of the time on the device."
            : "Record with `memloupe run --gpu-timing` to see transfers, launches and waits, and their "
              "times.");
}

static void start_section(struct printer *printer, const char *title, bool *is_first)
{
    if (!*is_first)
        print_end(printer);
    *is_first = false;
    print_line(printer, STYLE_STRONG, "%s", title);
}

static void print_text(struct view *view, enum gpu_table chosen, const struct gpu_sites *sites,
                       const struct gpu_findings *findings)
{
    bool has_memory = has_contexts(view->code.recording, view->filter);
    bool is_first = true;
    if (has_memory && (!chosen || chosen == GPU_TABLE_MEMORY)) {
        start_section(view->printer, "GPU memory:", &is_first);
        print_memory(view);
        print_line(view->printer, STYLE_FAINT,
                   "Never freed: `live` remained, and `taken` went with its context.");
    }
    if (sites->count && (!chosen || chosen == GPU_TABLE_CALLS)) {
        start_section(view->printer,
                      sites->is_timed ? "Calls, by the host's time:" : "Allocations:", &is_first);
        print_calls_for_people(view, sites);
    }
    if (sites->count && (chosen == GPU_TABLE_FINDINGS || (!chosen && (sites->is_timed || findings->count)))) {
        start_section(view->printer, findings->count ? "Findings:" : "No findings.", &is_first);
        print_gpu_findings(view, findings);
    }
    if (is_first)
        print_line(view->printer, STYLE_PLAIN, "No GPU %s recorded.",
                   chosen == GPU_TABLE_MEMORY ? "memory was" : "memory or timed calls were");
}

void view_gpu(struct view *view, enum gpu_table table)
{
    SCOPED(drop_gpu_sites) struct gpu_sites sites = gpu_sites_find(&view->code, view->filter);
    SCOPED(drop_vector) struct gpu_findings findings = gpu_findings_find(&sites);
    if (view->format == FORMAT_TEXT)
        print_text(view, table, &sites, &findings);
    else if (table == GPU_TABLE_MEMORY)
        print_memory(view);
    else if (table == GPU_TABLE_FINDINGS)
        print_gpu_findings_table(view, &findings);
    else
        print_calls_for_programs(view, &sites);
}
