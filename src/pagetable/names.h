/* Short texts for sizes and attributes. */
#pragma once

#include "base/figure.h"

#include <stdint.h>

/* Exact, in the largest unit that divides it: "2 MiB", "2052 KiB". */
struct figure size_name(uint64_t bytes);
/* "rw-", for a set of enum access. */
struct figure access_name(unsigned access);
/* Of one byte of MAIR: "Device-nGnRE", "Normal write-back". */
struct figure memory_type_name(unsigned attribute);

extern const char *const shareability_names[4];
