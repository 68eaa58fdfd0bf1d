/* The process's mappings at the moment of a scan, and which of their pages can hold anything. */
#pragma once

#include "runtime/core/list.h"

enum mapping_kind {
    MAPPING_ANONYMOUS,
    MAPPING_FILE,   /* Private. */
    MAPPING_SHARED, /* Memory, or a file that is written through the mapping. */
    MAPPING_BREAK,
    MAPPING_RING,  /* Of io_uring. */
    MAPPING_OTHER, /* Devices, the kernel's pages, our ledger, files that are only read. */
};

struct mapping {
    struct range range;
    enum mapping_kind kind;
    bool readable, writable, executable;
};

/* Whether the program can have stored anything there that we can read. */
static inline bool mapping_may_hold_pointers(const struct mapping *mapping)
{
    return mapping->readable && mapping->kind != MAPPING_OTHER && mapping->kind != MAPPING_RING &&
           !(mapping->kind == MAPPING_FILE && mapping->executable && !mapping->writable);
}

/* Returns 0 or an errno, which is EFBIG if there is too much to read. */
int mappings_open(void);
void mappings_close(void);

/* Sorted. */
size_t mappings_all(const struct mapping **mappings);
const struct mapping *mapping_at(uintptr_t address);

/* Calls back for the parts of a range that the process may have written. Reading the others would take long
 * and fill page tables. `mapping` is NULL for a heap block. */
void mappings_each_written(const struct mapping *mapping, struct range range,
                           void (*visit)(struct range, void *), void *context);

/* Calls back for the parts of a private mapping that have been written and that no other process maps, or of
 * which the kernel does not say. Returns the size of those that others do map. */
size_t mappings_each_unshared(struct range range, void (*visit)(struct range, void *), void *context);

enum page_state { PAGE_UNTOUCHED, PAGE_RESIDENT, PAGE_IN_SWAP };

enum { PAGE_STATES_AT_ONCE = 4096 };

/* Without `shares_pages`, as after a fork, a page that is not the process's alone is the kernel's page of
 * zeros. */
void mappings_page_states(uintptr_t page, size_t count, bool shares_pages, uint8_t *states);
