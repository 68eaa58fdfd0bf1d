/* Turns what the runtime has seen go wrong, bad calls and a crash, into records. */
#pragma once

#include "supervisor/image/image.h"

bool misuse_read_bad_call(struct process_image *image, const void *bytes, size_t size);
bool misuse_read_crash(struct process_image *image, const void *bytes, size_t size);

/* Passes the bad calls that are new to the callback `faulted`. Returns whether the process is to end. */
bool misuse_tell(struct process_image *image);
/* Writes all of them, the crash, and how far the heap was checked. */
void misuse_write(struct process_image *image);
