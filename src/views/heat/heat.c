#include "views/heat/heat.h"

#include "analysis/heat/fields.h"
#include "base/scoped.h"
#include "views/format/json.h"
#include "views/heat/objects.h"
#include "views/run/notices.h"

#include <inttypes.h>

enum { DETAILS_SHOWN = 3, MARGIN = 22 };

/* Only where the heat is uneven. */
static struct segments hot_ranges(const struct heat *heat, const struct hot_object *object)
{
    struct segments ranges = { 0 };
    segments_add(&ranges, heat, object, PAGE, RANK_BY_STALLS);
    if (ranges.count && (!ranges.items->has_place || ranges.items->units * PAGE >= object->record.bytes))
        ranges.count = 0;
    return ranges;
}

static void add_lists(struct view *view, struct table_view *table, struct heat *heat,
                      const struct hot_object *object)
{
    json_t *list = json_array();
    for (size_t slice = 0; slice < HEAT_SLICES; slice++)
        json_array_append_new(list, json_fraction(heat_share(heat, object->slices[slice])));
    table_list(table, list);

    list = json_array();
    SCOPED(drop_vector) struct segments ranges = hot_ranges(heat, object);
    VECTOR_EACH (range, &ranges)
        json_array_append_new(list, json_pack("{so so so}", "offset", json_figure(range->start), "bytes",
                                              json_figure(range->units * PAGE), "share",
                                              json_fraction(heat_share(heat, range->worth))));
    table_list(table, list);

    list = json_array();
    SCOPED(drop_vector) struct hot_fields fields = fields_find(heat, view->code.recording, object);
    VECTOR_EACH (field, &fields)
        json_array_append_new(list, json_pack("{so so}", "name", json_text(field->name), "share",
                                              json_fraction(heat_share(heat, field->weight))));
    table_list(table, list);
}

static void print_table(struct view *view, struct heat *heat)
{
    static const char *const columns[] = { "error",  "share_per_byte", "time_share", "inferred", "verdict",
                                           "source", "working_set",    "accesses",   "misses",   "over_time",
                                           "ranges", "fields",         "stack" };
    struct table_view *table = table_start(view->printer, view->format, &view->code);
    declare_object_columns(table);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
    bool is_exact = heat->record.source == HEAT_BY_MODEL;
    for (size_t i = 0; i < view_shown(view, heat->objects.count); i++) {
        const struct hot_object *object = &heat->objects.items[i];
        add_object_cells(view, table, object, object->record.bytes, heat_share(heat, object->stall));
        table_real(table, heat_share(heat, object->error));
        table_real(table, heat_share(heat, object->stall) / (double)object->record.bytes);
        table_real(table, heat_share(heat, object->time));
        table_real(table, heat_share(heat, object->inferred));
        table_text(table, heat_verdict_names[object->verdict]);
        table_text(table, heat_source_names[heat->record.source]);
        const uint64_t counts[] = { object->working_set, object->record.accesses, object->record.misses };
        for (size_t k = 0; k < COUNT_OF(counts); k++) {
            if (is_exact == (k > 0))
                table_count(table, counts[k]);
            else
                table_text(table, NULL);
        }
        add_lists(view, table, heat, object);
        table_stack(table, object->record.stack);
    }
    table_finish(table);
}

static void print_over_time(struct printer *printer, const struct hot_object *object)
{
    static const char levels[] = " .:-=+*#";
    double pairs[HEAT_SLICES / 2] = { 0 };
    double most = 1;
    for (size_t slice = 0; slice < HEAT_SLICES; slice++) {
        pairs[slice / 2] += object->slices[slice];
        most = pairs[slice / 2] > most ? pairs[slice / 2] : most;
    }
    print(printer, STYLE_FAINT, "|");
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        print(printer, STYLE_PLACE, "%c", levels[(size_t)(pairs[i] / most * (sizeof levels - 2) + 0.9)]);
    print(printer, STYLE_FAINT, "| ");
}

void print_heat_details(struct view *view, struct heat *heat, const struct hot_object *object)
{
    struct printer *printer = view->printer;
    SCOPED(drop_vector) struct segments ranges = hot_ranges(heat, object);
    size_t shown = 0;
    VECTOR_EACH (range, &ranges)
        if (range->worth > object->stall / 10 && shown++ < DETAILS_SHOWN)
            print_line(printer, STYLE_FAINT, "%*s%s in the %s at offset %s", MARGIN, "",
                       format_percent(heat_share(heat, range->worth)).text,
                       format_size(range->units * PAGE).text, format_count(range->start).text);
    SCOPED(drop_vector) struct hot_fields fields = fields_find(heat, view->code.recording, object);
    for (size_t i = 0; i < fields.count && i < DETAILS_SHOWN && fields.items[i].weight > object->stall / 20;
         i++)
        print_line(printer, STYLE_FAINT, "%*s%s in the field %s", MARGIN, "",
                   format_percent(heat_share(heat, fields.items[i].weight)).text, fields.items[i].name);
    if (object->inferred > object->time / 4)
        print_line(printer, STYLE_FAINT,
                   "%*sinferred from the pointers that it holds: the loads overwrote their own addresses",
                   MARGIN, "");
    if (object->verdict == HEAT_UNSURE)
        print_line(printer, STYLE_WARNING, "%*sunsure: %s", MARGIN, "",
                   object->record.kind == HEAT_OF_CODE
                       ? "samples cannot tell fetching code from running it"
                       : "too few samples to rule out that it stays in the cache");
}

static void print_stalling(struct view *view, struct heat *heat)
{
    struct printer *printer = view->printer;
    size_t count = 0;
    for (const struct hot_object *object = heat->objects.items; count < view_shown(view, heat->objects.count);
         object++, count++) {
        double share = heat_share(heat, object->stall);
        if (share < HEAT_LEAST_SHOWN)
            break;
        if (!count)
            print_line(printer, STYLE_STRONG, "%6s %6s %10s %9s  %-18s %s", "stalls", "+/-", "bytes",
                       "per MiB", "over time", "object");
        SCOPED(drop_memory) char *label = hot_object_label(view, object);
        print(printer, STYLE_STRONG, "%6s ", format_percent(share).text);
        print(printer, STYLE_PLAIN, "%6s %10s %8.3g%%  ",
              format_percent(heat_share(heat, object->error)).text, format_size(object->record.bytes).text,
              100 * share * 0x1p20 / (double)object->record.bytes);
        print_over_time(printer, object);
        print_line(printer, STYLE_PLAIN, "%s%s", object->record.kind == HEAT_OF_CODE ? "code of " : "",
                   label);
        print_heat_details(view, heat, object);
    }
    if (!count)
        print_line(printer, STYLE_PLAIN, "Nothing was found to wait for memory.");
}

double heat_activity(const struct heat *heat, const struct hot_object *object)
{
    if (heat->record.source != HEAT_BY_MODEL)
        return heat_share(heat, object->time);
    return (double)object->record.accesses / ((double)heat->record.accesses + 1);
}

static const struct hot_object *busiest_below(const struct heat *heat, double ceiling)
{
    const struct hot_object *busiest = NULL;
    VECTOR_EACH (object, &heat->objects)
        if (object->verdict >= HEAT_CACHED && object->record.kind != HEAT_OF_CODE &&
            heat_activity(heat, object) < ceiling &&
            heat_activity(heat, object) > (busiest ? heat_activity(heat, busiest) : 0.01))
            busiest = object;
    return busiest;
}

struct busy_objects busy_objects_find(const struct heat *heat)
{
    struct busy_objects busy = { 0 };
    for (const struct hot_object *next = busiest_below(heat, 2); next && busy.count < COUNT_OF(busy.items);
         next = busiest_below(heat, heat_activity(heat, next)))
        busy.items[busy.count++] = next;
    return busy;
}

static void print_busy(struct view *view, const struct heat *heat)
{
    struct busy_objects busy = busy_objects_find(heat);
    if (!busy.count)
        return;
    print_end(view->printer);
    print_line(view->printer, STYLE_STRONG,
               "Busy, but with nothing to gain from faster memory (share of %s):",
               heat->record.source == HEAT_BY_MODEL ? "accesses" : "time");
    for (size_t i = 0; i < busy.count; i++) {
        const struct hot_object *object = busy.items[i];
        SCOPED(drop_memory) char *label = hot_object_label(view, object);
        print_line(view->printer, STYLE_PLAIN, "%6s %17s  %-8s  %s",
                   format_percent(heat_activity(heat, object)).text, format_size(object->record.bytes).text,
                   heat_verdict_names[object->verdict], label);
    }
}

struct error *view_heat(struct view *view)
{
    SCOPED(drop_heat) struct heat heat = heat_find(&view->code, view->filter);
    struct error *error = heat_check(view, &heat);
    if (error)
        return error;
    if (view->format != FORMAT_TEXT) {
        print_table(view, &heat);
        return NULL;
    }
    print_heat_source(view, &heat);
    print_stalling(view, &heat);
    print_busy(view, &heat);
    print_notices(view, heat.record.process, true);
    return NULL;
}
