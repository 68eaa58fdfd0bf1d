/* Finds the types of Python's objects.
 *
 * An object has no type yet when it is allocated. So each lane keeps its newest block, and looks at it in the
 * thread's next call. If that is an object, the block moves to the variant of its site for that type.
 *
 * It is taken for one only if it came from the allocator for objects, a word in it points to a real type,
 * that type puts its objects at that very offset, and the block's size and count of references fit. */
#pragma once

#include "runtime/heap/lane.h"

/* `memory` is what Python asked for, which under its debug hooks is only a part of the block. `epoch` is the
 * peak's, from before the block was counted. */
void types_expect_object(struct lane *lane, uintptr_t block, struct range memory, uint64_t epoch);

void types_name_expected(struct lane *lane);

HOT_INLINE void types_catch_up(struct lane *lane)
{
    if (lane->newborn.block | lane->unborn.block)
        types_name_expected(lane);
}

/* The same for all threads, while they are parked. */
void types_catch_up_all(void *unused);

/* Without the GIL, a thread may free a block that another is looking at. Both hold this lock then. */
bool types_lock(void);
void types_unlock(bool was_taken);
/* For a forked child. */
void types_reset(void);
