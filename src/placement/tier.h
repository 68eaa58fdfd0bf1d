/* The fast memory, as numbered pages. The caller holds the library's lock. */
#pragma once

#include "placement/tier_spec.h"

#include <stdbool.h>
#include <stddef.h>

struct tier {
    char *start; /* NULL until it is open. */
    size_t size, page;
    size_t alignment; /* That a block needs for its parts to gain anything. */
};

extern __attribute__((visibility("hidden"))) struct tier tier;

/* Returns NULL, or what is wrong. */
const char *tier_open(const struct tier_spec *spec, uint64_t size);

/* Whole pages; NULL if there is no run of that many. */
char *tier_take(size_t size);
void tier_give(const char *pages, size_t size);

/* Makes whole pages elsewhere fast, and keeps their contents if they are `readable`. False if there is no
 * room. */
bool tier_lend(char *start, size_t size, int protection, bool readable);
/* For all that was lent within a range, before that is unmapped. */
void tier_take_back(const char *start, size_t size);

/* A file would be shared with a forked child, so the child gets a copy in ordinary memory. */
void tier_before_fork(void);
void tier_after_fork(bool in_child);

/* Zeroed ordinary memory, or NULL. */
void *map_ordinary(size_t size);
