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

/* Decides who is behind the calls that register a JIT's unwind tables, at start-up or when libgcc comes. */
void hooks_start_generated_code(void);
void hooks_notice_unwinder(const struct link_map *object);
void hooks_forget_unwinder(uintptr_t object);

/* Takes over the allocators of dlmopen's namespaces. The second is for each of the loader's allocations. */
void hooks_start_namespaces(void);
void hooks_notice_namespaces(void);
void hooks_forget_namespace(uintptr_t object);

/* For libc's `syscall`, so that a scan does not disturb the waits that programs commonly make through it. */
bool hooks_system_call_may_wait(long number);
long hooks_wait_in_system_call(void *next, long number, long a, long b, long c, long d, long e, long f);

/* As NEXT, for a hook that does not have the function's own type. */
#define NEXT_NAMED(name)                                                       \
    ({                                                                         \
        static void *_Atomic found;                                            \
        void *next_found = atomic_load_explicit(&found, memory_order_relaxed); \
        if (unlikely(!next_found)) {                                           \
            next_found = linking_next(name).address;                           \
            atomic_store_explicit(&found, next_found, memory_order_relaxed);   \
        }                                                                      \
        next_found;                                                            \
    })

INTERNAL bool operators_wrap_malloc;

/* In the build for sampling, sampled.c exports the busiest hooks, and has these behind them. */
#ifdef MEMLOUPE_SAMPLING
#define FRONTED(symbol) __asm__("tracked_" symbol)
#define FRONTED_EXPORT
#else
#define FRONTED(symbol) __asm__(symbol)
#define FRONTED_EXPORT EXPORT
#endif
