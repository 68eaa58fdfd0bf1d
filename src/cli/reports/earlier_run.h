/* The recording that another is compared with, seen through the same filters and rules. */
#pragma once

#include "cli/options.h"

/* Zero it first. Works with SCOPED(drop_earlier_run). */
struct earlier_run {
    struct rules rules;
    struct filter filter;
    struct view view;
};

struct error *earlier_run_open(struct earlier_run *run, const char *path, const struct options *options);
/* What went wrong while it was read, if anything. */
struct error *earlier_run_error(struct earlier_run *run, const char *path);
void drop_earlier_run(struct earlier_run *run);
