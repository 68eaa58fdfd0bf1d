/* A frame on its way to the watcher, as the contents of a file in memory. Each text ends in NUL:
 *
 *     head, program, stacks, and for each line: its figures, place, type */
#pragma once

#include "supervisor/live/live.h"

/* Returns 0 or an errno. */
int frame_file_write(const struct live_frame *frame, int descriptor);
/* False if it is no frame, or one of another version. */
bool frame_file_read(int descriptor, struct live_frame *frame);
