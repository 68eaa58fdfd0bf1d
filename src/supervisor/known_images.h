/* The process images of a run that something may still refer to. A server can fork for days, so an image is
 * freed a while after it has ended, unless a living process descends from it. */
#pragma once

#include "supervisor/image/image.h"

/* A zeroed one is empty. */
struct known_images {
    VECTOR(struct process_image *) all; /* Oldest first. */
    struct map by_pid;                  /* The latest image of each. */
    struct map by_ledger;
    size_t kept; /* By the last sweep. */
};

void known_images_add(struct known_images *images, struct process_image *image);
/* These two give NULL if there is none. */
struct process_image *known_image_of_pid(const struct known_images *images, int pid);
struct process_image *known_image_of_ledger(const struct known_images *images, uint64_t ledger);

/* A sweep first keeps each image that is referred to, which keeps its ancestors too. Then it frees the others
 * that ended before a time. It is due when the images have doubled, so that each costs a constant time. */
bool known_images_need_sweep(const struct known_images *images);
void known_images_keep(const struct known_images *images, struct process_image *image);
void known_images_sweep(struct known_images *images, uint64_t ended_before);

void known_images_clear(struct known_images *images);
