/* One process's objects, by the time that it spends waiting for them. */
#pragma once

#include "analysis/code/own_code.h"
#include "analysis/profile/filter.h"
#include "base/arena.h"
#include "base/vector.h"

enum { HEAT_SLICES = 32, SITE_CALLS = 3 };

enum heat_verdict {
    HEAT_STALLS,
    HEAT_UNSURE, /* Too few samples to rule out that it stays in the cache. */
    HEAT_CACHED,
    HEAT_STREAMED,
};

extern const char *const heat_verdict_names[];

struct hot_sample {
    uint32_t object, slice;
    uint64_t time, offset, address; /* As in the recording. */
    double weight;
    double stall; /* The part of the weight that faster memory would shorten. */
    bool is_stream;
};

/* For the heap, all the stacks that agree in their innermost calls in the program's own code. */
struct hot_object {
    struct heat_object_record record;
    uint64_t key;
    uint64_t mean_size;
    struct hot_sample *samples; /* In order of time. */
    size_t sample_count;
    double time, stall, inferred; /* Weights. */
    double error;                 /* Of `stall`, at 95% confidence. */
    uint64_t working_set;         /* 0 if it is not known. */
    enum heat_verdict verdict;
    double slices[HEAT_SLICES];
};

/* Works with SCOPED(drop_heat). */
struct heat {
    struct heat_record record;
    uint64_t start, end;
    size_t other_processes;
    VECTOR(struct hot_object) objects; /* The most stalls first. */
    VECTOR(struct hot_sample) samples;
    struct arena arena;
};

/* Of the busiest process that the filters let through. Its record has no process if there is none. */
struct heat heat_find(struct own_code *code, struct filter *filter);
void drop_heat(struct heat *heat);

static inline double heat_share(const struct heat *heat, double weight)
{
    return heat->record.total ? weight / (double)heat->record.total : 0;
}

/* The calls that tell a heap site from others, innermost first. */
struct site_calls {
    const struct stack_frame *frames[SITE_CALLS];
    size_t count;
    bool is_direct; /* The first calls the allocator itself. */
    uint64_t first_key, key;
};

struct site_calls site_calls_of(struct own_code *code, uint32_t stack);
