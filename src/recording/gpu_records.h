/* What a recording holds about GPUs, besides the sites and leaks whose space is not the host. */
#pragma once

#include <stdint.h>

enum memory_space { SPACE_HOST, SPACE_DEVICE, SPACE_PINNED, SPACE_MANAGED };

/* One space of one context. */
struct gpu_context_record {
    uint32_t process;
    const char *api;  /* "CUDA" or "OpenCL". */
    int device;       /* CUDA's number for it, or -1. */
    const char *name; /* The device's. */
    uint64_t handle;  /* 0 for memory that belongs to no context. */
    enum memory_space space;
    uint64_t allocations, allocated, peak, live;
    uint64_t taken; /* Never freed, and gone with the context. It is not part of `live`. */
};

enum call_purpose {
    PURPOSE_ALLOCATE,
    PURPOSE_FREE,
    PURPOSE_TRANSFER,
    PURPOSE_KERNEL,
    PURPOSE_WAIT,
    PURPOSE_OTHER
};

enum call_measure {
    MEASURE_HOST,
    MEASURE_QUEUE,
    MEASURE_DEVICE,
    MEASURE_REALLOCATIONS, /* Only a count: allocations by a site that has freed a block before. */
    MEASURE_COUNT,
    /* The first three again, for one call each, which is the record's `first`. The sums include these calls.
     */
    MEASURE_SINGLE_HOST = MEASURE_COUNT,
    MEASURE_SINGLE_QUEUE,
    MEASURE_SINGLE_DEVICE,
};

/* One measure of the calls that one thread made from one stack, in nanoseconds. */
struct gpu_call_record {
    uint32_t process, thread, stack, phase;
    enum call_purpose purpose;
    enum call_measure measure;
    uint64_t calls, bytes;
    uint64_t pageable; /* The calls that copied to or from such memory. */
    uint64_t first_at, first;
    uint64_t total; /* Without the first. */
};

/* How many of those calls, the first apart, took this long, to within 3%. */
struct gpu_duration_record {
    uint32_t process, thread, stack, phase;
    enum call_measure measure;
    uint64_t nanoseconds, calls;
};
