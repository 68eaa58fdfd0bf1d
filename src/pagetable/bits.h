/* Fields of registers and descriptors, numbered as in Arm's manual: both ends are included. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t bit_mask(unsigned high, unsigned low)
{
    return high < low || high > 63 ? 0 : UINT64_MAX >> (63 - high) & UINT64_MAX << low;
}

static inline unsigned bit_field(uint64_t value, unsigned high, unsigned low)
{
    return (unsigned)((value & bit_mask(high, low)) >> low);
}

static inline bool bit_is_set(uint64_t value, unsigned number)
{
    return value >> number & 1;
}
