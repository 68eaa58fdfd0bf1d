/* Stands in front of Python's allocators for objects and for buffers, as tracemalloc does.
 *
 * Python passes large blocks on to malloc, whose hook counts them as usual, but under the name of Python's
 * function. It serves the others from arenas of its own. Those blocks are counted here, and have a family of
 * their own in the block map; the arenas are then an allocator's memory, which the scan does not read. */
#pragma once

#include "ledger/functions.h"
#include "runtime/core/support.h"

/* What Python's allocator is doing on this thread. */
struct python_call {
    bool may_map_arena;
    uint8_t function; /* If it is about to call malloc: the enum ledger_function to count that as. Or 0. */
};

INTERNAL THREAD_LOCAL struct python_call python_call;
INTERNAL bool python_has_arenas;

/* While the interpreter starts. It may yet choose other allocators, so this is called again until it runs. */
void allocators_wrap(void);
