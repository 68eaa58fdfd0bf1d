/* The address space that guarded blocks live in. All of it is closed, so that any access faults, except for
 * the pages that are opened here. Closing a page discards what it holds.
 *
 * There are two ways to close one. Since Linux 6.13 a marker in the page table does it. Otherwise, and for
 * long runs of pages, it takes a mapping of its own, of which a process may have only some 65,000. The area
 * is handed out from the bottom for the first way, and from the top for the second. */
#pragma once

#include "runtime/core/support.h"

#define GUARD_AREA_SIZE ((size_t)16 << 30)

/* MADV_GUARD_INSTALL and MADV_GUARD_REMOVE, which older headers lack. */
enum { INSTALL_MARKERS = 102, REMOVE_MARKERS };

/* Empty if there is none. */
INTERNAL struct range guard_area;

bool guard_area_start(void);
/* Gives back all that has not been handed out, for a process that has limited its address space. */
void guard_area_shrink(void);

/* Whether a run of this size would take mappings of its own. */
bool guard_area_splits_for(size_t size);
/* Closed pages, or 0. Hold the tables' lock. */
uintptr_t guard_area_carve(size_t size);

/* Without `is_as_left` it also undoes any mprotect of those pages. */
bool guard_area_open(struct range pages, bool is_as_left);
/* Without `is_as_opened` it also undoes the program's advice and mappings there. */
bool guard_area_close(struct range pages, bool is_as_opened);
/* Closes pages and keeps their contents, which always takes a mapping. */
void guard_area_protect(struct range pages);
