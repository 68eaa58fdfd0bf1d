/* A placement plan, as `memloupe place --emit` writes it; docs/placement.md has the format.
 * Like all of this folder it needs only libc, never calls malloc, and works with 32-bit addresses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PLAN_VERSION = 1,
    PLAN_MODULES = 32,
    PLAN_SITES = 512,
    PLAN_FRAMES = 3,
    PLAN_SPANS = 8192,
    PLAN_NAME_SIZE = 256,
    PLAN_FAILURE_SIZE = 400
};

struct plan_module {
    char build_id[129]; /* Empty if it has none. */
    char name[PLAN_NAME_SIZE];
};

/* Offsets in a module, or in a block. */
struct plan_span {
    uint64_t start, end;
    unsigned module;
};

/* Of the plan's spans. */
struct plan_slice {
    unsigned first, count;
};

struct plan_site {
    uint64_t limit;
    uint64_t least_size, most_size;
    bool is_direct; /* The first frame calls the allocator itself. */
    unsigned frame_count;
    struct plan_slice frames[PLAN_FRAMES]; /* The stack has a call from each, in this order. */
    struct plan_slice parts;               /* If there are any, the rest of the block is ordinary memory. */
};

struct plan {
    uint64_t budget;
    unsigned module_count, site_count, span_count;
    struct plan_module modules[PLAN_MODULES];
    struct plan_site sites[PLAN_SITES];
    struct plan_slice ranges; /* Parts of globals. */
    struct plan_span spans[PLAN_SPANS];
};

/* Fills a zeroed plan. If it cannot, `failure` gets the file, the line and the cause. */
bool plan_load(struct plan *plan, const char *path, char failure[PLAN_FAILURE_SIZE]);
/* Parses the text, which it cuts up. Returns NULL, or the cause and the line. */
const char *plan_parse(struct plan *plan, char *text, unsigned *line);
