/* Samples of one process's heap, resident memory and largest stacks. When they fill their fixed room, every
 * other one is dropped and the interval doubles, so they stay evenly spaced however long the run. */
#pragma once

#include "base/map.h"
#include "supervisor/image/image.h"

struct timeline *timeline_new(uint64_t started);
void timeline_free(struct timeline *timeline);

/* Takes a sample if one is due. */
void timeline_sample(struct timeline *timeline, struct process_image *image, uint64_t now);

struct held {
    uint32_t stack;
    uint64_t bytes;
};

/* What each stack holds at one moment. A zeroed one is empty. */
struct heap_tally {
    struct map positions;
    VECTOR(struct held) stacks;
    uint64_t device;
    uint64_t heap;
};

/* Sums wrap, since the rows of threads that free others' blocks are negative. */
void heap_tally_add(struct heap_tally *tally, const struct image_site *site, uint64_t bytes);

/* Adds the records, ending with `last`, which it frees. */
void timeline_write(struct timeline *timeline, struct process_image *image, struct heap_tally *last);
