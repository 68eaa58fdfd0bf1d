/* The page's heat map, and the curve of what fast memory of each size would take over. */
#include "views/heat/heat.h"

#include "base/scoped.h"
#include "views/heat/objects.h"
#include "views/report/page.h"

enum { MOST_OBJECTS = 60 };

static json_t *describe_object(struct page *page, const struct heat *heat, const struct hot_object *object)
{
    json_t *slices = json_array();
    for (size_t slice = 0; slice < HEAT_SLICES; slice++)
        json_array_append_new(slices, json_fraction(heat_share(heat, object->slices[slice])));
    SCOPED(drop_memory) char *label = hot_object_label(page->view, object);
    return json_pack("{so ss ss so so so so so}", "name", json_printable(label), "kind",
                     heat_kind_names[object->record.kind], "verdict", heat_verdict_names[object->verdict],
                     "bytes", json_figure(object->record.bytes), "share",
                     json_fraction(heat_share(heat, object->stall)), "error",
                     json_fraction(heat_share(heat, object->error)), "slices", slices, "stack",
                     page_stack(page, object->record.stack));
}

/* Each size is twice the last, until all that stalls fits. */
static json_t *describe_curve(const struct advice *advice)
{
    const uint64_t largest_budget = (uint64_t)1 << 48;
    uint64_t all = 0;
    VECTOR_EACH (segment, &advice->segments)
        all += segment->unit * segment->units;
    json_t *points = json_array();
    for (uint64_t budget = PAGE; budget / 2 < all && budget <= largest_budget; budget *= 2) {
        SCOPED(drop_placement)
        struct placement plan = placement_choose(&advice->segments, budget, 0, HEAT_SLICES);
        json_array_append_new(points, json_pack("{so so so}", "size", json_figure(budget), "placed",
                                                json_figure(plan.bytes), "share",
                                                json_fraction(heat_share(&advice->heat, plan.stall))));
    }
    return points;
}

void page_add_heat(struct page *page)
{
    SCOPED(drop_advice) struct advice advice = { 0 };
    struct error *no_heat =
        advice_make(page->view, &(struct place_options){ .budget = PAGE, .granularity = PAGE }, &advice);
    if (no_heat) {
        error_free(no_heat);
        return;
    }
    const struct heat *heat = &advice.heat;
    json_t *rows = json_array();
    for (size_t i = 0; i < heat->objects.count && i < MOST_OBJECTS; i++)
        json_array_append_new(rows, describe_object(page, heat, &heat->objects.items[i]));
    struct printer source = page_printer();
    struct printer *printer = page->view->printer;
    page->view->printer = &source;
    print_heat_source(page->view, heat);
    page->view->printer = printer;
    page_set(page, "heat",
             json_pack("{so so so so}", "rows", rows, "count", json_figure(heat->objects.count), "source",
                       page_lines(&source), "curve", describe_curve(&advice)));
}
