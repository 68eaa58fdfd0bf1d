/* Times are in nanoseconds throughout. These are ints, so more than two seconds need a wider factor. */
#pragma once

#include <stdint.h>
#include <time.h>

enum { MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND, SECOND = 1000 * MILLISECOND };

static inline struct timespec as_timespec(uint64_t span)
{
    return (struct timespec){ (time_t)(span / SECOND), (long)(span % SECOND) };
}
