/* The ways of using a GPU that waste the host's time. */
#pragma once

#include "analysis/gpu/calls.h"

enum gpu_finding_kind {
    FINDING_OVERHEAD,
    FINDING_TINY_TRANSFERS,
    FINDING_ALLOCATION_IN_LOOP,
    FINDING_PAGEABLE
};

struct gpu_finding {
    enum gpu_finding_kind kind;
    const struct gpu_site *site; /* For overhead, which is about a whole function, its costliest. */
    uint64_t calls;              /* That have the fault. */
    uint64_t host, device;       /* Their typical totals, in nanoseconds. */
    uint64_t rounds;             /* For overhead: how often the function made its costliest call. */
};

/* A vector. */
struct gpu_findings {
    struct gpu_finding *items;
    size_t count, capacity;
};

/* The costliest first. They point into `sites`. */
struct gpu_findings gpu_findings_find(const struct gpu_sites *sites);
