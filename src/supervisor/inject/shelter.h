/* Runs a step that pauses a process in a child of its own session. So neither Ctrl-Z nor the end of memloupe
 * leaves the step half done, and a thread that will not stop is let go when that child ends. */
#pragma once

#include <stdint.h>

struct error;

/* Of what the step does to memory, only `figure` comes back. The error keeps its number. */
struct error *shelter_run(struct error *(*step)(void *context, uint64_t *figure), void *context,
                          uint64_t *figure);
