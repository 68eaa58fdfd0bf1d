/* What a recording holds about a run under limits, or one that was measured as if it were. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum limit_hit { HIT_NONE, HIT_CPU, HIT_WALL, HIT_MEMORY };

/* Of all processes together. A limit of 0 is none. */
struct usage_record {
    uint32_t run;
    enum limit_hit hit;
    bool was_stopped; /* If a limit was hit without that, the program ended before it was seen. */
    uint64_t cpu_limit, wall_limit, memory_limit, heap_limit;
    uint64_t cpu;      /* By the scheduler's clock. */
    uint64_t tick_cpu; /* By the timer ticks that found it running, which is what RLIMIT_CPU goes by. */
    uint64_t wall;
    uint64_t peak_memory;
    uint64_t own_cpu, own_memory; /* memloupe's scans and tables, which the figures above leave out. */
    uint64_t stolen;              /* By the host, from all of this machine's processors. */
    uint64_t discarded_cpu;       /* Of children that nobody waited for, as far as it was seen. */
    uint32_t processes;           /* That were seen. */
    uint32_t survivors;           /* That could not be killed. */
    uint32_t process;             /* In a merge, which has a record for each input, that input's first. */
};
