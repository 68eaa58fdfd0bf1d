#include "views/heat/chosen.h"

#include "base/sort.h"

static void add_segment(struct chosen_object *chosen, const struct segment *segment, uint64_t units,
                        const struct placement *plan)
{
    uint64_t bytes = units * segment->unit;
    chosen->bytes += bytes;
    for (unsigned slice = plan->from; slice < plan->to; slice++)
        chosen->stall += segment->slices[slice] * (double)units / (double)segment->units;
    chosen->is_whole =
        segment->has_place ? chosen->bytes >= chosen->object->record.bytes : units == segment->units;
    if (chosen->is_whole || !segment->has_place)
        chosen->parts.count = 0;
    else if (chosen->parts.count && chosen->parts.items[chosen->parts.count - 1].end == segment->start)
        chosen->parts.items[chosen->parts.count - 1].end += bytes;
    else
        VECTOR_PUSH(&chosen->parts, (struct chosen_part){ segment->start, segment->start + bytes });
}

static int compare_chosen(const void *first, const void *second)
{
    return compare_reals(((const struct chosen_object *)second)->stall,
                         ((const struct chosen_object *)first)->stall);
}

struct chosen_objects chosen_objects_of(const struct segments *segments, const struct placement *plan)
{
    struct chosen_objects chosen = { 0 };
    for (size_t i = 0; i < segments->count; i++) {
        const struct segment *segment = &segments->items[i];
        if (!plan->units[i])
            continue;
        if (!chosen.count || chosen.items[chosen.count - 1].object != segment->object)
            VECTOR_PUSH(&chosen, (struct chosen_object){ .object = segment->object });
        add_segment(&chosen.items[chosen.count - 1], segment, plan->units[i], plan);
    }
    VECTOR_SORT(&chosen, compare_chosen);
    return chosen;
}

void drop_chosen_objects(struct chosen_objects *chosen)
{
    VECTOR_EACH (object, chosen)
        free(object->parts.items);
    free(chosen->items);
}
