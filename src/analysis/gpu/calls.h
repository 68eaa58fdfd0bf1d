/* The calls to CUDA and OpenCL, added up by function and source line. */
#pragma once

#include "analysis/code/own_code.h"
#include "analysis/profile/filter.h"
#include "base/vector.h"

struct duration_bin {
    uint64_t nanoseconds, calls;
};

/* In nanoseconds. With a single call there is only a `first`. */
struct durations {
    uint64_t calls;
    uint64_t first, first_at;
    uint64_t median, percentile_99, total; /* Of the others. */
    VECTOR(struct duration_bin) bins;
};

struct gpu_site {
    const char *function;            /* The driver's. */
    const struct stack_frame *place; /* In the program's own code. */
    uint32_t stack;                  /* One that leads there. */
    enum call_purpose purpose;
    uint64_t calls, bytes, pageable;
    struct durations measures[MEASURE_COUNT];
};

/* A vector. Works with SCOPED(drop_gpu_sites). */
struct gpu_sites {
    struct gpu_site *items;
    size_t count, capacity;
    bool is_timed;
};

/* Whether any device memory was allocated, or any call timed. */
bool gpu_was_used(struct recording *recording, struct filter *filter);

/* Those that took the host longest come first. Without timing, there are only the allocations. */
struct gpu_sites gpu_sites_find(struct own_code *code, struct filter *filter);
void drop_gpu_sites(struct gpu_sites *sites);

/* What the calls after the first would add up to if each took the median, which stalls do not distort. */
static inline uint64_t typical_total(const struct durations *durations)
{
    return durations->calls ? durations->median * (durations->calls - 1) : 0;
}
