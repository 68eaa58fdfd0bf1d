/* Samples of one process's heap, resident memory and largest stacks. When they fill their fixed room, every
 * other one is dropped and the interval doubles, so they stay evenly spaced however long the run. */
#pragma once

#include "supervisor/image/image.h"

struct timeline *timeline_new(uint64_t started);
void timeline_free(struct timeline *timeline);

/* Takes a sample if one is due. */
void timeline_sample(struct timeline *timeline, struct image *image, uint64_t now);
/* Adds the records, with a last sample of how things stand. */
void timeline_write(struct timeline *timeline, struct image *image);
