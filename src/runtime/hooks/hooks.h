/* What the hooks need done at start-up. */
#pragma once

#include "runtime/core/support.h"

#include <link.h>

/* Decides how each form of new and delete is served, and withdraws those that the program would not have had.
 */
void hooks_start_operators(void);
/* For each library that is loaded later, before it is linked. It needs the lock on the tables. */
void hooks_notice_library(const struct link_map *object);
void hooks_forget_library(uintptr_t object);
/* Takes over the entry points that jemalloc, tcmalloc and mimalloc have besides the standard ones. */
void hooks_capture_extensions(void);
/* Points libc's own allocation symbols at our hooks, for plugins opened with RTLD_DEEPBIND. */
void hooks_capture_libc(void);

INTERNAL bool operators_wrap_malloc;

/* In the build for sampling, sampled.c exports the busiest hooks, and has these behind them. */
#ifdef MEMLOUPE_SAMPLING
#define FRONTED(symbol) __asm__("tracked_" symbol)
#define FRONTED_EXPORT
#else
#define FRONTED(symbol) __asm__(symbol)
#define FRONTED_EXPORT EXPORT
#endif
