/* The leaks that a project knows of, so that only new ones fail its tests.
 * An entry is a chain of function names, without lines or addresses, so it survives edits and rebuilds.
 * It excuses one place in each process: a second leak in the same function is new. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct leak;
struct recording;
struct text;

struct baseline_entry {
    const char *chain;
    uint64_t block_size; /* Only tells apart the places that share a chain. */
    bool only_possible;  /* It does not excuse a place that loses blocks for certain. */
};

/* A zeroed one is empty. */
struct baseline {
    VECTOR(struct baseline_entry) entries;
    struct arena arena;
};

extern const char baseline_heading[];

struct error *baseline_parse(struct baseline *baseline, const char *path, const char *text);
/* Hides those of one process's leaks that the baseline knows. */
void baseline_hide(const struct baseline *baseline, struct recording *recording, struct leak *leaks,
                   size_t count);
/* Adds those of one process's leaks that it does not know, and their lines to `lines`. */
void baseline_extend(struct baseline *baseline, struct recording *recording, const struct leak *leaks,
                     size_t count, struct text *lines);
void baseline_clear(struct baseline *baseline);
