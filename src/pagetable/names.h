/* Short texts for sizes and attributes. They are values, so they can be used inside a call to printf. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct name {
    char text[96];
};

PRINTF_LIKE(1) struct name name_format(const char *format, ...);
/* Exact, in the largest unit that divides it: "2 MiB", "2052 KiB". */
struct name size_name(uint64_t bytes);
/* "rw-", for a set of enum access. */
struct name access_name(unsigned access);
/* Of one byte of MAIR: "Device-nGnRE", "Normal write-back". */
struct name memory_type_name(unsigned attribute);

extern const char *const shareability_names[4];
