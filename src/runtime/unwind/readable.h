/* Keeps the unwinder from faulting where unwind information leads off the stack, as at a coroutine's bottom.
 */
#pragma once

#include "runtime/core/pages.h"

enum { READABLE_UNIT = 4096, READABLE_CACHE = 64 };

struct readable {
    struct range stack;              /* The thread's own, where it is known. */
    uintptr_t pages[READABLE_CACHE]; /* Elsewhere, what the kernel has vouched for, each by its last byte. */
};

static inline bool readable_word(struct readable *readable, uintptr_t address)
{
    if (unlikely(address % sizeof(uintptr_t)))
        return false;
    if (likely(range_has(readable->stack, address)))
        return true;
    uintptr_t page = address | (READABLE_UNIT - 1);
    uintptr_t *known = &readable->pages[(page * HASH_MULTIPLIER >> 32) % READABLE_CACHE];
    if (*known != page && address_is_readable(address))
        *known = page;
    return *known == page;
}
