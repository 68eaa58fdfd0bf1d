/* The CPU time of all members, past and present. While they run it is a lower bound, so no limit comes early.
 */
#pragma once

#include "supervisor/limits/members.h"

struct cpu_meter {
    struct cpu_time total; /* Without the scans. */
    uint64_t scans;
    uint64_t discarded; /* Seen in children whose time the kernel gave to no parent. */
    uint32_t changes;
};

/* Call after members_read(). */
void cpu_meter_update(struct cpu_meter *meter, const struct members *members);

/* What the host has taken from all processors since the machine started. */
uint64_t stolen_time(void);
/* A running thread's clock moves, as others see it, only this often. */
uint64_t tick_length(void);
