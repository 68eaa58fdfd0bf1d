/* Finds the stacks whose live memory keeps growing, and what holds that memory. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "recording/reader.h"

enum { GROWTH_MAX_HOLDERS = 8, GROWTH_LEAST_SAMPLES = 16, GROWTH_LEAST_TIME = 1000000000 };

struct growing_site {
    uint32_t process, stack;
    uint64_t first_live, last_live; /* At the two ends of the time that was judged. */
    uint64_t duration;
    uint64_t bytes_per_second;
    bool lost;                            /* The scan found that most of it is lost, so nothing holds it. */
    const char *root;                     /* Where the chain of pointers starts; NULL if that is not known. */
    uint32_t holders[GROWTH_MAX_HOLDERS]; /* Stacks of the blocks in between, from the root on. */
    size_t holder_count;
};

struct growth {
    VECTOR(struct growing_site) sites; /* Fastest first. */
    size_t judged;                     /* Processes that ran long enough to tell. */
    struct arena arena;
};

/* Looks at one process or EVERY_OWNER. Chains come from `scan`, or from each process's final scan for 0. */
struct growth growth_find(struct recording *recording, uint32_t process, uint32_t scan);
void drop_growth(struct growth *growth);
