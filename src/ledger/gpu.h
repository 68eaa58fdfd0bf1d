/* What the ledger holds about GPUs, besides the sites of device blocks. */
#pragma once

#include "ledger/ledger.h"

enum gpu_api { GPU_API_CUDA, GPU_API_OPENCL, GPU_API_COUNT };

/* One space of one context on one device. Its row counts the blocks: `live_at_peak` is the most that it ever
 * held, and `temporary` the bytes that the end of the context took away. */
struct ledger_gpu_context {
    struct ledger_record head;
    uint64_t handle; /* 0 for memory that belongs to no context. */
    uint32_t row;
    int32_t device; /* CUDA's number for it, or -1. */
    uint16_t api, space;
    char name[64];
};

enum gpu_measure {
    GPU_HOST_TIME,
    GPU_QUEUE_DELAY,
    GPU_DEVICE_TIME,
    GPU_REALLOCATIONS, /* Only counted: the site has freed a block before. */
    GPU_SINGLE_CALLS,  /* The rows hold a struct ledger_gpu_singles, of any sites. */
    GPU_MEASURE_COUNT,
};

/* Durations up to 37 minutes, in buckets that are a sixteenth of their value wide. */
enum { GPU_BUCKETS_PER_OCTAVE = 16, GPU_BUCKET_COUNT = 38 * GPU_BUCKETS_PER_OCTAVE };

/* One measure of the calls from one site, in nanoseconds. It takes the place of several rows. */
struct ledger_gpu_durations {
    _Alignas(struct ledger_row) uint64_t calls;
    uint64_t bytes;
    uint64_t pageable; /* The calls that copied to or from such memory. */
    uint64_t first_at, first;
    uint64_t total; /* This and the buckets leave the first call out. */
    uint32_t buckets[GPU_BUCKET_COUNT];
};

enum { GPU_DURATION_ROWS = sizeof(struct ledger_gpu_durations) / sizeof(struct ledger_row) };

/* One measure of one call. */
struct ledger_gpu_single {
    uint32_t context; /* 0 while it is unused. */
    uint32_t measure;
    uint64_t issued, duration;
};

/* A process keeps only its first measurements, so that its ledger does not grow with the run. */
enum {
    GPU_MOST_SINGLES = 100000,
    GPU_SINGLES_PER_BLOCK = sizeof(struct ledger_gpu_durations) / sizeof(struct ledger_gpu_single),
};

struct ledger_gpu_singles {
    struct ledger_gpu_single calls[GPU_SINGLES_PER_BLOCK];
};

struct ledger_gpu_timing {
    struct ledger_record head;
    uint32_t context;
    uint32_t row; /* Where its durations start. */
    uint32_t measure;
};

static inline unsigned gpu_bucket_of(uint64_t duration)
{
    unsigned shift = 0;
    if (duration >= GPU_BUCKETS_PER_OCTAVE)
        shift = (unsigned)(__builtin_clzll(GPU_BUCKETS_PER_OCTAVE) - __builtin_clzll(duration));
    uint64_t bucket = shift * GPU_BUCKETS_PER_OCTAVE + (duration >> shift);
    return bucket < GPU_BUCKET_COUNT ? (unsigned)bucket : GPU_BUCKET_COUNT - 1;
}

static inline uint64_t gpu_bucket_middle(unsigned bucket)
{
    unsigned shift = bucket < GPU_BUCKETS_PER_OCTAVE ? 0 : bucket / GPU_BUCKETS_PER_OCTAVE - 1;
    return ((uint64_t)(bucket - shift * GPU_BUCKETS_PER_OCTAVE) << shift) + ((uint64_t)1 << shift) / 2;
}
