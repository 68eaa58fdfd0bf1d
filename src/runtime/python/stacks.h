/* Joins a thread's Python frames with its native ones.
 *
 * Each group of Python frames goes where the interpreter's C function that runs it is. The interpreter's own
 * C frames are usually folded: the walker gives them no number, so they are in no stack and divide no site.
 */
#pragma once

#include "runtime/heap/sites.h"
#include "runtime/python/frames.h"

/* The walker's scratch memory, while a site is looked up. */
struct joined_stack {
    struct python_stack python;
    uint32_t frames[LEDGER_DEPTH_LIMIT];
};

static inline struct joined_stack *joined_stack_of(struct lane *lane)
{
    _Static_assert(sizeof(struct joined_stack) <= sizeof lane->walker.fresh, "it lies there");
    return (struct joined_stack *)lane->walker.fresh;
}

/* Once the walker and python_frames_read have been. Says whether the innermost frame that is not the
 * interpreter's is native. */
struct site_stack stacks_join(struct lane *lane, bool *starts_natively);

/* Whether the innermost native frame is the interpreter's. */
bool stacks_start_in_interpreter(const struct walker *walker);
