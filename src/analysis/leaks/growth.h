/* Finds the lines whose live memory has grown, and what holds that memory. */
#pragma once

#include "analysis/leaks/trend.h"
#include "analysis/owners/holders.h"
#include "base/arena.h"

enum { GROWTH_MAX_HOLDERS = 8, GROWTH_LEAST_SAMPLES = 8, GROWTH_LEAST_TIME = 1000000000 };

struct growing_site {
    uint32_t process;
    uint32_t stack; /* Of those at the line, the one that holds most. */
    struct trend trend;
    uint64_t last_live;
    uint64_t bytes_per_second; /* While it grew. */
    struct holdings holdings;  /* From the tree of owners. Without one, it has only its two sums. */
    bool lost;                 /* The scan found that most of it is lost. */
    bool lasts_to_shutdown;    /* The program kept it, and only Python's shutdown may have freed it. */
    const char *root;          /* Where the path of `holder` starts. */
    const char *holder;        /* What holds most; NULL if that is not known, or most is lost. */
    uint32_t holders[GROWTH_MAX_HOLDERS]; /* Stacks of the blocks on the way there, from the root on. */
    size_t holder_count;
};

struct growth {
    VECTOR(struct growing_site) sites;  /* Most bytes gained first. */
    VECTOR(struct growing_site) caches; /* Those that turn over; likewise, but without holders. */
    size_t judged;                      /* Processes that ran long enough to tell. */
    bool only_largest;                  /* Some were judged by their largest stacks, not by all lines. */
    struct holder_index index;
    struct arena arena;
};

/* Looks at one process or EVERY_OWNER. Holders come from `scan`, or from each process's final scan for 0. */
struct growth growth_find(struct own_code *code, struct filter *filter, uint32_t process, uint32_t scan);
void drop_growth(struct growth *growth);
