/* The allocators' own entry points, whose blocks programs mix with malloc's. We do not export these names,
 * since libraries test for them to learn which allocator they have; the references to them are changed
 * instead. */
#pragma once

#include "runtime/core/support.h"

enum { EXTENSION_LIMIT = 128 };

struct extension {
    const char *name;
    const char *same_as; /* A standard function, which ignores any further arguments. */
    void *hook;          /* Or else this. */
    void *real;          /* Where the hook wants the address that it forwards to, or NULL. */
};

INTERNAL const struct extension extensions[];
INTERNAL const size_t extension_count;
