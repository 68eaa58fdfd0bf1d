/* An allocator that is linked into the executable has no module to tell its code and its data by. The
 * supervisor finds them by their symbols, and they are listed here.
 *
 * If it is the process's malloc, it is the `allocator` of allocator.h like any other. A secondary one lives
 * beside that: a jemalloc with a prefix, or a malloc that the program has written. Its blocks are counted and
 * scanned, but no mode may free, move or guard them. */
#pragma once

#include "ledger/patches.h"
#include "runtime/core/list.h"

struct linked {
    enum patched_allocator primary, secondary;
    size_t (*secondary_size)(void *); /* Its malloc_usable_size, or NULL. */
    /* Some entry point is not hooked: a block has been freed that was never seen, or the other way round. */
    _Atomic bool misses_entry;
    /* Blocks lie among roots, so what is left in the freed ones must not be taken for pointers. */
    bool heap_is_among_roots;
    /* The program ran before we came. Its older blocks are roots, and their frees are no errors. Nor are so
     * many others, which a call that was under way may have caused. */
    bool has_older_blocks;
    _Atomic int64_t excuses;
    struct list parts[PART_KINDS]; /* Of ranges, sorted. */
};

INTERNAL struct linked linked;

/* At start-up. */
void linked_adopt(const struct patch_set *set, uintptr_t bias);
bool linked_has_part(enum part_kind kind, uintptr_t address);
/* Whether the code is the allocator's or the loader's. */
bool linked_is_systems(uintptr_t address);
const char *linked_name(enum patched_allocator kind);

static inline bool linked_has_allocator(void)
{
    return linked.primary || linked.secondary;
}
