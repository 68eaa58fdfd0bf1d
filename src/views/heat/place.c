/* memloupe place. */
#include "base/scoped.h"
#include "views/heat/chosen.h"
#include "views/heat/heat.h"
#include "views/heat/objects.h"
#include "views/run/notices.h"

#include <inttypes.h>

enum { PARTS_SHOWN = 3 };

struct error *advice_make(struct view *view, const struct place_options *options, struct advice *advice)
{
    advice->heat = heat_find(&view->code, view->filter);
    struct error *error = heat_check(view, &advice->heat);
    if (error)
        return error;
    if (options->ranking != RANK_BY_STALLS && advice->heat.record.source != HEAT_BY_MODEL)
        return error_new("only exact mode counts accesses and misses; see `memloupe cflags`");
    uint64_t line = advice->heat.record.line ? advice->heat.record.line : 1;
    VECTOR_EACH (object, &advice->heat.objects)
        segments_add(&advice->segments, &advice->heat, object,
                     options->granularity ? options->granularity : line, options->ranking);
    advice->plan = placement_choose(&advice->segments, options->budget, 0, HEAT_SLICES);
    return NULL;
}

void drop_advice(struct advice *advice)
{
    drop_heat(&advice->heat);
    free(advice->segments.items);
    drop_placement(&advice->plan);
}

/* As a share of the run. */
static double saving(const struct heat *heat, const struct place_options *options, double stall)
{
    return heat_share(heat, stall) * (1 - 1 / options->speedup);
}

static double slice_share(unsigned slice)
{
    return (double)slice / HEAT_SLICES;
}

static void add_rows(struct view *view, struct table_view *table, const struct place_options *options,
                     const struct advice *advice, const struct placement *plan)
{
    SCOPED(drop_chosen_objects) struct chosen_objects chosen = chosen_objects_of(&advice->segments, plan);
    for (size_t i = 0; i < view_shown(view, chosen.count); i++) {
        const struct chosen_object *row = &chosen.items[i];
        add_object_cells(view, table, row->object, row->bytes, heat_share(&advice->heat, row->stall));
        table_real(table, saving(&advice->heat, options, row->stall));
        table_size(table, row->object->record.bytes);
        json_t *parts = json_array();
        VECTOR_EACH (part, &row->parts)
            json_array_append_new(parts, json_pack("{so so}", "offset", json_figure(part->start), "bytes",
                                                   json_figure(part->end - part->start)));
        table_list(table, parts);
        table_real(table, slice_share(plan->from));
        table_real(table, slice_share(plan->to));
        table_stack(table, row->object->record.stack);
    }
}

static void print_table(struct view *view, const struct place_options *options, const struct advice *advice,
                        const struct phase_plans *phases)
{
    static const char *const columns[] = { "gain", "whole_bytes", "parts", "from", "to", "stack" };
    struct table_view *table = table_start(view->printer, view->format, &view->code);
    declare_object_columns(table);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
    for (size_t i = 0; i < (options->by_phase ? phases->count : 1); i++)
        add_rows(view, table, options, advice, options->by_phase ? &phases->items[i] : &advice->plan);
    table_finish(table);
}

static void print_extent(struct printer *printer, const struct chosen_object *row)
{
    if (row->is_whole)
        return;
    print(printer, STYLE_FAINT, ": %s of its %s", row->parts.count ? "part" : "the first blocks",
          format_size(row->object->record.bytes).text);
    for (size_t i = 0; i < row->parts.count && i < PARTS_SHOWN; i++)
        print(printer, STYLE_FAINT, ", %s at %s",
              format_size(row->parts.items[i].end - row->parts.items[i].start).text,
              format_count(row->parts.items[i].start).text);
    if (row->parts.count > PARTS_SHOWN)
        print(printer, STYLE_FAINT, ", ...");
}

static void print_plan(struct view *view, const struct place_options *options, const struct advice *advice,
                       const struct placement *plan)
{
    SCOPED(drop_chosen_objects) struct chosen_objects chosen = chosen_objects_of(&advice->segments, plan);
    for (size_t i = 0; i < view_shown(view, chosen.count); i++) {
        const struct chosen_object *row = &chosen.items[i];
        SCOPED(drop_memory) char *label = hot_object_label(view, row->object);
        print(view->printer, STYLE_PLAIN, "%11s %6s  %-6s  %s", format_size(row->bytes).text,
              format_percent(saving(&advice->heat, options, row->stall)).text,
              heat_kind_names[row->object->record.kind], label);
        print_extent(view->printer, row);
        print_line(view->printer, STYLE_WARNING, "%s",
                   row->object->verdict == HEAT_UNSURE ? " (unsure)" : "");
    }
    if (view_shown(view, chosen.count) < chosen.count)
        print_line(view->printer, STYLE_FAINT, "... and %s more; --limit 0 shows all.",
                   format_count(chosen.count - view->limit).text);
}

static void print_other_sizes(struct view *view, const struct place_options *options,
                              const struct advice *advice)
{
    enum { STEPS = 3 };
    print_end(view->printer);
    print_line(view->printer, STYLE_STRONG, "%11s %6s  with other sizes", "fast memory", "saves");
    for (unsigned step = 0; step <= 2 * STEPS; step++) {
        uint64_t budget = options->budget << step >> STEPS;
        SCOPED(drop_placement)
        struct placement plan = placement_choose(&advice->segments, budget, 0, HEAT_SLICES);
        print_line(view->printer, step == STEPS ? STYLE_STRONG : STYLE_PLAIN, "%11s %6s",
                   format_size(budget).text, format_percent(saving(&advice->heat, options, plan.stall)).text);
    }
}

double swapping_cost(const struct heat *heat, const struct place_options *options,
                     const struct phase_plans *phases)
{
    double bytes = (double)phases->bytes_copied;
    return heat_share(heat, heat->record.source == HEAT_BY_MODEL
                                ? bytes / ((double)heat->record.line + !heat->record.line) *
                                      (double)heat->record.latency
                                : 1e9 * bytes / (double)options->copy_speed);
}

static void print_phases(struct view *view, const struct place_options *options, const struct advice *advice,
                         const struct phase_plans *phases)
{
    const struct heat *heat = &advice->heat;
    VECTOR_EACH (plan, phases) {
        print_end(view->printer);
        print_line(view->printer, STYLE_STRONG,
                   "Phase %td, from %.0f%% to %.0f%% of the run:", plan - phases->items + 1,
                   100 * slice_share(plan->from), 100 * slice_share(plan->to));
        print_plan(view, options, advice, plan);
    }
    double copying = swapping_cost(heat, options, phases);
    double extra = saving(heat, options, phases->stall - advice->plan.stall);
    print_end(view->printer);
    print_wrapped(view->printer, STYLE_PLAIN,
                  "Swapping %s: a plan for each phase saves a further %s, and copying %s costs %s.",
                  extra > copying ? "pays" : "does not pay", format_percent(extra).text,
                  format_size(phases->bytes_copied).text, format_percent(copying).text);
}

void view_place_advice(struct view *view, const struct place_options *options, const struct advice *advice)
{
    SCOPED(drop_phase_plans) struct phase_plans phases = phase_plans_find(&advice->segments, options->budget);
    if (view->format != FORMAT_TEXT) {
        print_table(view, options, advice, &phases);
        return;
    }
    print_heat_source(view, &advice->heat);
    double saved = saving(&advice->heat, options, advice->plan.stall);
    if (advice->plan.bytes) {
        print_line(view->printer, STYLE_STRONG, "%11s %6s  %-6s  %s", "placed", "saves", "kind", "object");
        print_plan(view, options, advice, &advice->plan);
        print_wrapped(
            view->printer, STYLE_GOOD,
            "With %s of %s that is %g times as fast, the run is predicted to take %s less time (%.2fx).",
            format_size(advice->plan.bytes).text, format_size(options->budget).text, options->speedup,
            format_percent(saved).text, 1 / (1 - saved));
    } else {
        print_line(view->printer, STYLE_PLAIN, "Nothing that fits in %s would gain from it.",
                   format_size(options->budget).text);
    }
    if (advice->segments.count)
        print_other_sizes(view, options, advice);
    if (phases.count > 1 && options->ranking == RANK_BY_STALLS)
        print_phases(view, options, advice, &phases);
    print_notices(view, advice->heat.record.process, true);
}
