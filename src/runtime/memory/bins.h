/* The free chunks of glibc's heap, from the lists that its arenas keep them in. Where blocks are older than
 * the runtime, the heap is searched for pointers to newer ones, and these are the parts that hold only stale
 * ones. */
#pragma once

#include "runtime/core/support.h"

/* `pointers` are those of the first arena, as arenas_find_first gives them. It also visits each arena's own.
 */
void bins_each_free_chunk(struct range pointers, void (*visit)(struct range));
