/* Turns the stacks of a ledger into those of the recording. */
#pragma once

#include "supervisor/image/image.h"

/* A frame of a lane's latest stack, with those outside it. */
struct path_step {
    uint64_t hash;
    uint32_t frame; /* The innermost that is shown, or 0. */
    uint32_t shown; /* How many of them are in the recording's stack. */
    uint32_t stack; /* One that has them all. */
};

/* The next frame outwards that is shown, or 0. `left` counts the steps of the path that remain. */
uint32_t path_next_frame(const struct path_step *path, size_t *left);

struct site_origin {
    uint32_t stack;
    uint32_t clue; /* To the type of its blocks: see typing.h. */
};

/* The record has been checked. */
struct site_origin stacks_read(struct process_image *image, struct image_lane *lane,
                               const struct ledger_site *record);
