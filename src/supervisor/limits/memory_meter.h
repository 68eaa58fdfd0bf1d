/* The resident memory of all members together. A page that several of them share counts once. */
#pragma once

#include "supervisor/limits/members.h"

struct memory_meter {
    uint64_t peak;
    uint64_t own_at_peak; /* memloupe's, which `peak` leaves out. */
    uint64_t at_most;     /* Now, if nothing were shared. */
    uint64_t before_exec; /* The root's size as a copy of memloupe, which the kernel's peak includes. */
    uint64_t rounds;

    /* Of the last exact count, which takes the kernel milliseconds. */
    uint64_t counted, at_most_when_counted;
    uint64_t counted_at, count_duration;
};

/* Call after members_read(). `limit` may be 0. */
void memory_meter_update(struct memory_meter *meter, const struct members *members, uint64_t limit);
