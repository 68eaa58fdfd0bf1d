/* What the runtime and the library of exact mode, which models a target's caches, know of each other. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* A request through memloupe.h. It changes with this file, so that a program linked with another release's
 * library is merely sampled. */
enum { EXACT_LINK_REQUEST = 0x10001, CACHE_LEVELS = 3 };

struct cache_level {
    uint64_t size; /* 0 if there is no such level. */
    uint32_t ways, line;
    uint64_t latency; /* Cycles that an access waits for the next level, or for memory. */
};

struct cache_model {
    struct cache_level levels[CACHE_LEVELS];
    struct cache_level code; /* The first level for instructions, unless that is shared. */
    uint64_t prefetches;
};

enum exact_event {
    EXACT_ACCESS,
    EXACT_PREFETCHED,
    EXACT_STALL,
    EXACT_CODE_STALL,
    EXACT_SLOW_LOAD,
    EXACT_EVENTS
};

enum exact_total {
    TOTAL_CYCLES,
    TOTAL_ACCESSES,
    TOTAL_FIRST_MISSES,
    TOTAL_MISSES,
    TOTAL_STALLS,
    TOTAL_CODE_STALLS,
    TOTAL_COUNT
};

struct exact_totals {
    _Atomic uint64_t counts[TOTAL_COUNT];
};

struct exact_link {
    struct cache_model model;
    void *(*take_memory)(size_t size);
    void (*give_memory)(void *memory, size_t size);
    /* The size of the function around an address, or 0. */
    size_t (*find_function)(uintptr_t address, uintptr_t *start);
    void (*add_totals)(const uint64_t *counts);
    /* Returns how many events of that kind the next report is to stand for. */
    uint64_t (*report)(enum exact_event event, uintptr_t address, uint64_t weight);
};
