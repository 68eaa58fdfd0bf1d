/* What a run may use. */
#pragma once

#include <stdint.h>

/* In nanoseconds and bytes; 0 is no limit. */
struct limits {
    uint64_t cpu, wall, memory;
    uint64_t heap;  /* For each process; the runtime enforces it. */
    uint64_t grace; /* From SIGXCPU to SIGKILL. */
};
