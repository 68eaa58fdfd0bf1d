/* What each source line of a process has held over time, apart for each type that it allocates.
 *
 * A line may allocate through thousands of stacks, none of them large, so the stacks are added up first. No
 * line is dropped: a series stays small because it has a point only where its figures changed. */
#pragma once

#include "supervisor/image/image.h"

/* The figures of one site, with other threads' frees taken off. */
struct site_level {
    uint32_t site; /* A position in the image's `sites`. */
    uint64_t live, live_blocks, freed, frees;
};

struct line_series *line_series_new(void);
void line_series_free(struct line_series *series);

/* `levels` has the sites that hold anything. Times must rise from call to call. */
void line_series_add(struct line_series *series, struct process_image *image, uint64_t time,
                     const struct site_level *levels, size_t count);
/* Keeps only the moments at these times, which are in order. */
void line_series_thin(struct line_series *series, const uint64_t *times, size_t count);
size_t line_series_size(const struct line_series *series);
void line_series_write(const struct line_series *series, struct process_image *image);
