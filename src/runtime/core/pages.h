/* The runtime's private memory. It comes from the kernel, never from the program's allocator, and is listed
 * so that the scan can leave it out. All of it starts zeroed, and NULL means that there is none left. */
#pragma once

#include "runtime/core/support.h"

enum { SMALLEST_PAGE = 4096, HUGE_PAGE = 2 << 20 };

INTERNAL size_t page_size;

/* For what lasts as long as the process. Whole pages. */
void *pages_map(size_t size);
void pages_unmap(void *memory);
/* When the runtime leaves a process, and no thread is in it. */
void pages_unmap_all(void);
/* Address space that cannot be accessed yet, and so counts against no memory. */
void *pages_reserve(size_t size);
/* Replaces pages by empty ones. As unmapping would, that undoes whatever the program has done to them: its
 * protections, its advice, its locks, and files that it has mapped there. */
bool pages_renew(struct range pages, int protection);
/* Gives back the middle of such a mapping. */
void pages_unmap_part(struct range part);
/* For what is given back. Sizes are rounded up to a power of two. */
void *pages_take(size_t size);
size_t pages_size_of(size_t size);
void pages_give(void *memory, size_t size);
/* The bytes that are taken in pieces of 1 MiB or more. Those have grown by filling up, so are mostly
 * resident. */
size_t pages_in_large_tables(void);

/* For a large table that is about to be used all over: huge pages save faults and TLB misses. */
void pages_will_fill(void *memory, size_t size);

/* The program has had the kernel lock all new mappings, which ours are not to be. */
void pages_avoid_locking(void);

size_t pages_owned(const struct range **ranges);
/* For a forked child: a vanished thread may have left the free lists half changed. */
void pages_reset(void);

/* Asks the kernel, so that it cannot fault. */
bool address_is_readable(uintptr_t address);
