/* Numbers for people. The results are values, so they can be used inside a call to printf. */
#pragma once

#include "base/figure.h"

#include <stdint.h>

/* "1,234,567". */
struct figure format_count(uint64_t count);
/* "1 block", "2,048 blocks". */
struct figure format_counted(uint64_t count, const char *noun);
/* Exact up to "9,999 B", then "12.3 KiB" and so on. */
struct figure format_size(uint64_t bytes);
/* "12 ms", "1.5 s", "2 min 5 s". */
struct figure format_duration(uint64_t nanoseconds);
/* For short times too: "850 ns", "12.5 us", "1 ms". */
struct figure format_interval(uint64_t nanoseconds);
/* "42%", and "<1%" for a small part that is not nothing. */
struct figure format_share(uint64_t part, uint64_t whole);
/* "SIGSEGV". */
struct figure format_signal(int number);
