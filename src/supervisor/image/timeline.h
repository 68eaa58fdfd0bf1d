/* Samples of one process's heap, resident memory, largest stacks and lines. When they fill their fixed room,
 * every other one is dropped and the interval doubles, so they stay evenly spaced however long the run. */
#pragma once

#include "supervisor/image/line_series.h"

/* Takes over the gauge. */
struct timeline *timeline_new(uint64_t started, struct gauge *gauge);
void timeline_free(struct timeline *timeline);

/* Takes a sample if one is due. */
void timeline_sample(struct timeline *timeline, struct process_image *image, uint64_t now);

/* The sites that hold anything at one moment. */
struct site_levels {
    struct site_level *items;
    size_t count, capacity;
    uint64_t allocations, allocated; /* By all sites of the heap, so far. Only site_levels_read sets them. */
};

/* As they are now. The caller frees the items. */
struct site_levels site_levels_read(const struct process_image *image);

/* Adds the records, with a sample for the peak and one for the end. `peak` is empty if the peak is not a
 * moment of the whole heap before the end. */
void timeline_write(struct timeline *timeline, struct process_image *image, const struct site_levels *peak,
                    const struct site_levels *last);
