/* The page's heat, as `memloupe heat` lists it, and what `memloupe place` advises for each size of memory. */
#include "views/heat/heat.h"

#include "base/scoped.h"
#include "views/heat/chosen.h"
#include "views/heat/objects.h"
#include "views/report/page.h"

#include <math.h>

enum { FEWEST_OBJECTS = 10, MOST_OBJECTS = 100, FEWEST_PLACED = 3, MOST_PLACED = 20 };

static const struct place_options usual_options = USUAL_PLACE_OPTIONS;

static json_t *name_of(struct page *page, const struct hot_object *object)
{
    SCOPED(drop_memory) char *label = hot_object_label(page->view, object);
    SCOPED(drop_memory)
    char *name = xasprintf("%s%s", object->record.kind == HEAT_OF_CODE ? "code of " : "", label);
    return json_printable(name);
}

static json_t *describe_object(struct page *page, struct heat *heat, const struct hot_object *object)
{
    json_t *slices = json_array();
    /* In millionths of the run, which is short to write and enough for a colour. */
    for (size_t slice = 0; slice < HEAT_SLICES; slice++)
        json_array_append_new(slices, json_fraction(round(1e6 * heat_share(heat, object->slices[slice]))));
    struct printer *usual = page_start_lines(page);
    print_heat_details(page->view, heat, object);
    json_t *details = page_take_lines(page, usual);
    return json_pack("{so so so so so so so}", "name", name_of(page, object), "bytes",
                     json_figure(object->record.bytes), "share",
                     json_fraction(heat_share(heat, object->stall)), "error",
                     json_fraction(heat_share(heat, object->error)), "slices", slices, "details", details,
                     "stack", page_stack(page, object->record.stack));
}

static json_t *describe_stalling(struct page *page, struct heat *heat)
{
    json_t *rows = json_array();
    size_t count = 0;
    VECTOR_EACH (object, &heat->objects)
        if (heat_share(heat, object->stall) >= HEAT_LEAST_SHOWN &&
            count++ < page_room(page, FEWEST_OBJECTS, MOST_OBJECTS))
            json_array_append_new(rows, describe_object(page, heat, object));
    return page_listing(rows, count);
}

static json_t *describe_busy(struct page *page, const struct heat *heat)
{
    json_t *rows = json_array();
    struct busy_objects busy = busy_objects_find(heat);
    for (size_t i = 0; i < busy.count; i++) {
        const struct hot_object *object = busy.items[i];
        json_array_append_new(rows, json_pack("{so so so ss}", "name", name_of(page, object), "share",
                                              json_fraction(heat_activity(heat, object)), "bytes",
                                              json_figure(object->record.bytes), "verdict",
                                              heat_verdict_names[object->verdict]));
    }
    return page_listing(rows, busy.count);
}

static json_t *describe_plan(struct page *page, const struct advice *advice, const struct placement *plan)
{
    SCOPED(drop_chosen_objects) struct chosen_objects chosen = chosen_objects_of(&advice->segments, plan);
    json_t *rows = json_array();
    for (size_t i = 0; i < chosen.count && i < page_room(page, FEWEST_PLACED, MOST_PLACED); i++) {
        const struct chosen_object *row = &chosen.items[i];
        json_array_append_new(rows,
                              json_pack("{so so so sb sb}", "name", name_of(page, row->object), "bytes",
                                        json_figure(row->bytes), "share",
                                        json_fraction(heat_share(&advice->heat, row->stall)), "isWhole",
                                        row->is_whole, "isUnsure", row->object->verdict == HEAT_UNSURE));
    }
    return json_pack("{so so sf sf so so}", "rows", rows, "count", json_figure(chosen.count), "from",
                     (double)plan->from / HEAT_SLICES, "to", (double)plan->to / HEAT_SLICES, "bytes",
                     json_figure(plan->bytes), "share",
                     json_fraction(heat_share(&advice->heat, plan->stall)));
}

static json_t *describe_size(struct page *page, const struct advice *advice, uint64_t budget)
{
    SCOPED(drop_placement)
    struct placement plan = placement_choose(&advice->segments, budget, 0, HEAT_SLICES);
    SCOPED(drop_phase_plans) struct phase_plans phases = phase_plans_find(&advice->segments, budget);
    json_t *list = json_array();
    for (size_t i = 0; phases.count > 1 && i < phases.count; i++)
        json_array_append_new(list, describe_plan(page, advice, &phases.items[i]));
    return json_pack("{so so so so so so}", "size", json_figure(budget), "plan",
                     describe_plan(page, advice, &plan), "phases", list, "further",
                     json_fraction(heat_share(&advice->heat, phases.stall - plan.stall)), "copied",
                     json_figure(phases.bytes_copied), "copying",
                     json_fraction(swapping_cost(&advice->heat, &usual_options, &phases)));
}

/* Each size is twice the last, until all that stalls fits. */
static json_t *describe_sizes(struct page *page, const struct advice *advice)
{
    const uint64_t largest_budget = (uint64_t)1 << 48;
    uint64_t all = 0;
    VECTOR_EACH (segment, &advice->segments)
        all += segment->unit * segment->units;
    json_t *sizes = json_array();
    for (uint64_t budget = PAGE; budget / 2 < all && budget <= largest_budget; budget *= 2)
        json_array_append_new(sizes, describe_size(page, advice, budget));
    return sizes;
}

void page_add_heat(struct page *page)
{
    SCOPED(drop_advice) struct advice advice = { 0 };
    struct error *no_heat = advice_make(page->view, &usual_options, &advice);
    if (no_heat) {
        error_free(no_heat);
        return;
    }
    struct heat *heat = &advice.heat;
    struct printer *usual = page_start_lines(page);
    print_heat_source(page->view, heat);
    json_t *source = page_take_lines(page, usual);
    page_set(page, "heat",
             json_pack("{so sb so so so so so so}", "source", source, "isExact",
                       heat->record.source == HEAT_BY_MODEL, "from", json_figure(heat->start), "to",
                       json_figure(heat->end), "marks", page_marks(page, heat->record.process), "stalling",
                       describe_stalling(page, heat), "busy", describe_busy(page, heat), "sizes",
                       describe_sizes(page, &advice)));
}
