/* The supervisor's side of live.h: makes frames from a process's rows.
 *
 * Finding a site's line is slow, so it is done once, and remembered for as long as somebody keeps asking. */
#pragma once

#include "supervisor/image/image.h"

/* A zeroed list is empty. */
struct watched_list {
    struct watched **items;
    size_t count, capacity;
};

/* Writes a frame, with the stacks of `line` unless that is 0. Returns 0 or an errno. */
int watched_write_frame(struct watched_list *list, struct process_image *image, uint64_t line,
                        int descriptor);
void watched_forget_idle(struct watched_list *list);
void watched_forget_all(struct watched_list *list);
