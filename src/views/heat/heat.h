/* `memloupe heat` lists the objects that the program waits for, and `memloupe place` advises which of them
 * to put in fast memory. */
#pragma once

#include "analysis/heat/placement.h"
#include "views/view.h"

struct error *view_heat(struct view *view);

struct place_options {
    uint64_t budget;
    double speedup;
    uint64_t granularity; /* 0 is the line of the first cache. */
    uint64_t copy_speed;  /* Bytes a second, for samples. */
    enum ranking ranking;
    bool by_phase;
};

/* Works with SCOPED(drop_advice). */
struct advice {
    struct heat heat;
    struct segments segments;
    struct placement plan;
};

struct error *advice_make(struct view *view, const struct place_options *options, struct advice *advice);
void drop_advice(struct advice *advice);
void view_place_advice(struct view *view, const struct place_options *options, const struct advice *advice);
