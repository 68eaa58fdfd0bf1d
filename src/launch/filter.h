/* Judges a seccomp filter by running it. An error code is something that the runtime copes with, but a signal
 * would end the program. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stdint.h>

/* The other arguments are left 0: a filter that looks at them is judged by that one case. */
bool filter_kills_for(const struct sock_fprog *filter, int call, uint64_t third_argument);
/* For any of the calls that the runtime always makes. */
bool filter_kills_runtime(const struct sock_fprog *filter);
