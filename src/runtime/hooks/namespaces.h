/* The malloc family of the copies of glibc that dlmopen loads. Each copy has a heap of its own, and so needs
 * hooks of its own. */
#pragma once

#include "ledger/functions.h"
#include "runtime/core/support.h"
#include "runtime/loader/namespaces.h"

enum entry {
    MALLOC,
    FREE,
    CALLOC,
    REALLOC,
    POSIX_MEMALIGN,
    ALIGNED_ALLOC,
    MEMALIGN,
    VALLOC,
    PVALLOC,
    ENTRIES
};

/* All take at most three integers or pointers, so one signature serves. */
typedef void *namespace_call(size_t a, size_t b, size_t c);

INTERNAL const enum ledger_function namespace_functions[ENTRIES];
INTERNAL void *const namespace_hooks[NAMESPACE_LIMIT][ENTRIES];
/* What each hook forwards to. */
INTERNAL namespace_call *namespace_allocators[NAMESPACE_LIMIT][ENTRIES];
