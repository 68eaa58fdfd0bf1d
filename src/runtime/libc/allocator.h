/* The allocator that the program would use without us: its entry points, its kind, and which memory is its
 * own. Hooks call the entry points here, and a mode may put its own in their place. */
#pragma once

#include "runtime/core/list.h"

#include <link.h>

/* What the runtime may assume of an allocator. To support another, add its row in allocator.c. */
struct allocator_kind {
    const char *library;      /* How its file's name starts. */
    const char *fill_setting; /* The variable by which it may be told to fill new blocks, or NULL. */
    size_t spacing;           /* No two blocks start closer together. */
    bool has_chunks;          /* glibc's: a size before each block, arenas, and the break. */
    bool has_own_library;     /* We know which data and mappings are its own: all of its library's. */
    bool calls_itself;        /* One entry point may call another through our hooks. */
    bool frees_any_block; /* Plain free takes blocks from all its entry points, so we may free one later. */
    bool is_fully_hooked; /* We know all of its entry points. */
};

struct allocator {
    const struct allocator_kind *kind;
    void *(*malloc)(size_t);
    void (*free)(void *);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    size_t (*usable_size)(void *); /* NULL if the library has none. */

    const struct link_map *library;     /* That defines malloc. */
    const struct link_map *own_library; /* The same, or NULL unless its kind has_own_library. */
    struct range extent;                /* Of that library. */
    struct range placement;             /* Of the library that serves a plan, if it comes first. */
    struct range loader;
    bool hidden_by_program; /* The executable defines malloc or free. It may or may not forward to us. */
    bool sees_every_block;  /* So a pointer that we do not know is not the allocator's either. */
    /* Some calls of new and delete reach our hooks and some do not, so a block's family proves nothing. */
    _Atomic bool operators_are_mixed;
    /* The program has asked how large blocks really are, and so may use more than it requested. */
    _Atomic bool slack_is_used;
    uintptr_t first_break;
};

INTERNAL struct allocator allocator;

void allocator_find(void);
const char *allocator_name(void);
bool allocator_has_code_at(uintptr_t address);

/* Each namespace that dlmopen makes has a copy of glibc, with a heap of its own. */
void allocator_note_glibc_copy(size_t namespace, struct range extent);
/* Whether the address is in glibc or a copy of it, as an allocator. */
bool allocator_is_glibcs_data(uintptr_t address);

/* How much of a live block the program may have written. */
static inline size_t allocator_size_in_use(uintptr_t block, size_t requested)
{
    return unlikely(allocator.slack_is_used) ? greater(allocator.usable_size((void *)block), requested)
                                             : requested;
}

/* Memory that a known library has mapped holds its tables and free blocks, which are no roots. */
void allocator_note_mapping(struct range range, bool is_allocators);
const struct list *allocator_mappings(void);
/* Hold the tables' lock. */
bool allocator_has_mapped(uintptr_t address);

/* Parts of the break that the program took for itself, which are roots. */
void allocator_note_program_break(struct range range);
const struct list *allocator_program_breaks(void);

/* Whether the allocator gave this address a mapping of its own, which is fresh, and which free will unmap. */
static inline bool allocator_chunk_is_mapping(uintptr_t chunk)
{
    enum { GLIBC_IS_MAPPED = 2 }; /* In the size before it. */
    return allocator.kind->has_chunks && !allocator.placement.end &&
           word_at(chunk - sizeof(size_t)) & GLIBC_IS_MAPPED;
}
