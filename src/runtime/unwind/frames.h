/* Every return address that has been seen, with its id and its unwind rule boiled down to three offsets.
 * All threads read the one table without a lock. */
#pragma once

#include "runtime/unwind/cfi.h"
#include "runtime/unwind/readable.h"

enum frame_kind {
    FRAME_FROM_STACK_POINTER, /* The CFA is that register plus `cfa_offset`. */
    FRAME_FROM_FRAME_POINTER,
    FRAME_REALIGNED, /* gcc's: the CFA is saved at the frame pointer plus `cfa_offset`. */
    FRAME_OUTERMOST,
    FRAME_GUESSED,   /* No table covers it, so it is taken to keep a frame pointer if that looks right. */
    FRAME_DEAD_END,  /* No table covers it, and there is nothing to guess by. */
    FRAME_IRREGULAR, /* Needs all registers, as a signal frame does. */
};

struct frame {
    _Alignas(32) _Atomic uintptr_t address;
    int32_t cfa_offset;
    int32_t return_offset;        /* From the CFA. */
    int32_t frame_pointer_offset; /* From the CFA; 0 if the register is not saved. */
    uint32_t id;                  /* 0 if it is folded, and for the null address, which ends some stacks. */
    uint32_t module;
    uint8_t kind;
    bool is_unindexed; /* Its module's .eh_frame_hdr does not cover it. */
};

struct frame_table {
    struct frame *frames;
    size_t mask;
};

INTERNAL const struct frame_table *_Atomic frame_table;

static inline size_t frame_home(uintptr_t address)
{
    return (address * HASH_MULTIPLIER) >> 40;
}

/* Never NULL: without memory, the result is an outermost frame with no id. */
const struct frame *frame_search(uintptr_t address);

HOT_INLINE const struct frame *frame_at(const struct frame_table *table, uintptr_t address)
{
    const struct frame *frame = &table->frames[frame_home(address) & table->mask];
    /* Pairs with the release in publish(). */
    if (likely(atomic_load_explicit(&frame->address, memory_order_acquire) == address && address))
        return frame;
    return frame_search(address);
}

/* The frame's full rules, from whichever table has them. It needs a few KiB of stack. */
bool frame_find_rules(const struct frame *frame, uintptr_t address, struct cfi_row *row);
/* Whether the frame pointer leads to a record, close above the stack pointer, of a call from real code. */
bool frame_pointer_is_plausible(struct readable *readable, uintptr_t stack_pointer, uintptr_t frame_pointer);

/* Whether a signal handler returns to this address, on systems where no unwind information says so. */
bool frame_is_bare_trampoline(uintptr_t address);

/* From now on, new frames in this code get no id, which leaves them out of all stacks. */
void frames_fold(struct range code);

/* A load_listener, since another library may take an unloaded one's place. */
void frames_notice_unload(uintptr_t freed_block);
/* For code that a JIT has dropped. Hold the tables' lock. */
void frames_forget_generated(struct range code);
/* Whether a frame has been seen for the first time since the last call with this counter, which starts at 0.
 */
bool frames_are_new_since(uint32_t *known);
void frames_reset(void);
