/* What a run may use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In nanoseconds and bytes; 0 is no limit. */
struct limits {
    uint64_t cpu, wall, memory;
    uint64_t heap;  /* For each process; the runtime enforces it. */
    uint64_t grace; /* From SIGXCPU to SIGKILL. */
};

static inline bool limits_stop_program(const struct limits *limits)
{
    return limits->cpu || limits->wall || limits->memory;
}
