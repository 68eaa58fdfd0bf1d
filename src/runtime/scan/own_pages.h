/* The pages that a forked child may have written since the fork. No others can point to its blocks.
 *
 * A write gives the child a copy of the page, and /proc/PID/pagemap says which pages only one process maps
 * (Documentation/admin-guide/mm/pagemap.rst; soft-dirty bits are an option that many kernels lack). More
 * pages than the written ones do no harm, so these count too: those in swap, shared mappings, and those that
 * the parent has left to the child by writing or ending. Fewer would be false leaks. So there is no answer
 * once the child has forked itself, or while the kernel merges equal pages. */
#pragma once

#include "runtime/core/list.h"

/* In each forked child, at once. */
void own_pages_note_birth(void);

/* Needs the mappings. False if the pages cannot be told, or if the others are too few to be worth leaving
 * out.
 */
bool own_pages_open(void);
void own_pages_close(void);

/* Calls back for the parts of a range that lie on these pages, in order. */
void own_pages_each(struct range range, void (*visit)(struct range, void *), void *context);
bool own_pages_overlap(struct range range);
