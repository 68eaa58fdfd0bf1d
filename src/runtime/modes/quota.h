/* --heap-limit: refuses an allocation that would take the requested bytes of all live blocks past the limit.
 * It steps in front of the allocator, and the count is kept on the slow ways, so it is free when off. */
#pragma once

#include "ledger/functions.h"
#include "runtime/heap/lane.h"

void quota_start(void);

/* Whether the calling thread may allocate this much. The room is then its own until it counts a block. */
bool quota_reserve(size_t size);

/* After a failed call: logs it if the quota was the cause. `lane` may be NULL. */
COLD void quota_note_failure(struct lane *lane, struct call call, enum ledger_function function);

/* For an allocator's own entry points, each of which has its own way to fail: the size, or else one that it
 * cannot serve. */
static inline size_t quota_size(size_t size)
{
    return likely(!session.heap_limit) || quota_reserve(size) ? size : PTRDIFF_MAX;
}
