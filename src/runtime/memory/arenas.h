/* Where the allocator keeps its blocks, at the moment of a scan. */
#pragma once

#include "runtime/heap/block_map.h"

/* Whoever has an allocator of their own may keep anything in the break. */
bool arenas_own_break(void);
/* The ranges may overlap. glibc's largest blocks, which are mappings of their own, are not among them. */
void arenas_each(void (*visit)(struct range));

/* A part of one of the arenas that glibc gives to threads. */
struct thread_heap {
    struct range range;
    uintptr_t top; /* Where the free chunk at the arena's end starts, or range.end if that is elsewhere. */
    bool starts_arena;
};

/* These are among the ranges of arenas_each. */
void arenas_each_thread_heap(void (*visit)(const struct thread_heap *));
/* The pointers of glibc's first arena, if it is among these variables of libc's. Some are stale. */
struct range arenas_find_first(struct range variables);
/* When the break cannot grow, glibc's first arena goes on in plain mappings, which only its blocks give away.
 * Returns the end of a block and of the free chunks that follow it, which is at most `limit` if there are
 * any. */
uintptr_t arenas_skip_free_chunks(const struct block *block, uintptr_t limit);
