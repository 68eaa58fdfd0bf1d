#include "views/heat/objects.h"

#include "analysis/code/names.h"
#include "base/scoped.h"
#include "views/format/frames.h"

enum { FEW_SAMPLES = 500, LONGEST_NAME = 60 };

struct error *heat_check(const struct view *view, const struct heat *heat)
{
    if (heat->record.process)
        return NULL;
    return error_new(
        view->filter ? "no process with heat matches the filters; heat is measured by `memloupe run --heat`"
                     : "the recording has no heat; make one with `memloupe run --heat`");
}

struct figure format_percent(double share)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.1f%%", 100 * share);
    return figure;
}

static void print_model(struct printer *printer, const struct heat_record *record)
{
    print_wrapped(printer, STYLE_PLAIN,
                  "Exact mode, with the caches %s: %s accesses, %s misses, of which the prefetcher left %s; "
                  "an estimated %s misses in code. Shares are of the model's cycles.",
                  record->cache, format_count(record->accesses).text, format_count(record->misses).text,
                  format_count(record->stalls).text, format_count(record->code_stalls).text);
}

void print_heat_source(struct view *view, const struct heat *heat)
{
    static const char *const sources[] = { [HEAT_BY_CLOCK] = "perf's CPU clock",
                                           [HEAT_BY_TIMER] = "CPU-clock timers, since perf is refused",
                                           [HEAT_BY_HARDWARE] =
                                               "the processor's slow loads and perf's CPU clock" };
    const struct heat_record *record = &heat->record;
    SCOPED(drop_memory) char *label = process_label(view->code.recording, record->process);
    print(view->printer, STYLE_STRONG, "%s", label);
    if (heat->other_processes)
        print(view->printer, STYLE_PLAIN, ", the busiest of %s; --process chooses another",
              format_counted(heat->other_processes + 1, "process").text);
    print_end(view->printer);
    if (record->source == HEAT_BY_MODEL)
        print_model(view->printer, record);
    else
        print_wrapped(view->printer, STYLE_PLAIN,
                      "Estimated from %s by %s, over %s of CPU time. What fits in %s counts as cached.%s",
                      format_counted(record->samples, "sample").text, sources[record->source],
                      format_duration(record->total).text, format_size(record->cache_size).text,
                      record->samples < FEW_SAMPLES ? " That is few; a longer run would tell more." : "");
    if (heat_share(heat, (double)record->unplaced) >= 0.005)
        print_line(view->printer, STYLE_PLAIN, "%s went to accesses whose object is not known.",
                   format_percent(heat_share(heat, (double)record->unplaced)).text);
    print_end(view->printer);
}

char *hot_object_label(struct view *view, const struct hot_object *object)
{
    const struct heat_object_record *record = &object->record;
    if (record->stack) {
        SCOPED(drop_memory) char *place = frame_label(view_place(view, record->stack));
        return xasprintf("%s from %s",
                         record->type ? type_label(view->code.recording, record->type) : "blocks", place);
    }
    SCOPED(drop_memory)
    char *name =
        strlen(record->name) > LONGEST_NAME ? function_short_name(record->name) : xstrdup(record->name);
    return record->file && record->line
               ? xasprintf("%s (%s:%u)", name, text_file_name(record->file), record->line)
               : TAKE(name);
}

void declare_object_columns(struct table_view *table)
{
    static const char *const columns[] = { "object", "kind", "file", "line", "type", "bytes", "share" };
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
}

void add_object_cells(struct view *view, struct table_view *table, const struct hot_object *object,
                      uint64_t bytes, double share)
{
    const struct heat_object_record *record = &object->record;
    const struct location_record *place =
        record->stack ? &own_code_frame(&view->code, record->stack)->location : NULL;
    SCOPED(drop_memory) char *label = hot_object_label(view, object);
    uint32_t line = place ? place->line : record->line;
    table_text(table, place ? label : record->name);
    table_text(table, heat_kind_names[record->kind]);
    table_text(table, place ? place->file : record->file);
    if (line)
        table_integer(table, line);
    else
        table_text(table, NULL);
    table_text(table, recording_type(view->code.recording, record->type)->name);
    table_size(table, bytes);
    table_real(table, share);
}
