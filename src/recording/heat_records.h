/* Where a process spent its time, under `run --heat`. Weights and times are nanoseconds of CPU time and of
 * the run; in exact mode both are cycles of the model. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum heat_source { HEAT_BY_CLOCK, HEAT_BY_TIMER, HEAT_BY_HARDWARE, HEAT_BY_MODEL };

struct heat_record {
    uint32_t process;
    enum heat_source source;
    const char *cache;   /* As --cache would have it. */
    uint64_t cache_size; /* What counts as cached, for samples. */
    uint64_t line;
    uint64_t total; /* The weight of the whole run. */
    uint64_t samples;
    uint64_t unplaced; /* The weight of accesses to no known object. */
    uint64_t accesses, first_misses, misses, stalls, code_stalls; /* Counted, in exact mode. */
    uint64_t latency;
};

enum heat_kind { HEAT_OF_HEAP, HEAT_OF_GLOBAL, HEAT_OF_CODE, HEAT_OF_STACK };

struct heat_object_record {
    uint32_t process, number;
    enum heat_kind kind;
    uint64_t bytes;            /* The most that it held while it was seen. */
    uint64_t block_size;       /* Of its largest block that was seen. */
    uint64_t accesses, misses; /* Estimates, in exact mode. */
    uint32_t stack, type, module;
    uint64_t offset; /* In the module. */
    const char *name, *symbol, *file;
    uint32_t line;
};

struct heat_sample_record {
    uint32_t process, object;
    uint64_t time, weight;
    uint64_t offset;  /* In the block or the object, plus 1; 0 if it is not known. */
    uint64_t address; /* 0 if it is not known, or not needed. */
    bool is_stream;   /* Or for code, not the start of a line: it cannot be waiting for memory. */
    bool is_inferred;
};
