/* `memloupe heat` lists the objects that the program waits for, and `memloupe place` advises which of them
 * to put in fast memory. */
#pragma once

#include "analysis/heat/placement.h"
#include "views/view.h"

/* An object with a smaller share of the run is not listed for people. */
#define HEAT_LEAST_SHOWN 0.002

struct error *view_heat(struct view *view);
/* Lines on its hot ranges and fields, and on how sure its figure is. */
void print_heat_details(struct view *view, struct heat *heat, const struct hot_object *object);

/* The busiest of those that have nothing to gain from faster memory. */
struct busy_objects {
    const struct hot_object *items[5];
    size_t count;
};

struct busy_objects busy_objects_find(const struct heat *heat);
/* Its share of the time, or in exact mode of the accesses. */
double heat_activity(const struct heat *heat, const struct hot_object *object);

struct place_options {
    uint64_t budget;
    double speedup;
    uint64_t granularity; /* 0 is the line of the first cache. */
    uint64_t copy_speed;  /* Bytes a second, for samples. */
    enum ranking ranking;
    bool by_phase;
};

#define USUAL_PLACE_OPTIONS                                      \
    {                                                            \
        .speedup = 3, .granularity = PAGE, .copy_speed = 1 << 30 \
    }

/* Works with SCOPED(drop_advice). */
struct advice {
    struct heat heat;
    struct segments segments;
    struct placement plan;
};

struct error *advice_make(struct view *view, const struct place_options *options, struct advice *advice);
void drop_advice(struct advice *advice);
/* What the copying between the phases' plans would cost, as a share of the run. */
double swapping_cost(const struct heat *heat, const struct place_options *options,
                     const struct phase_plans *phases);
void view_place_advice(struct view *view, const struct place_options *options, const struct advice *advice);
