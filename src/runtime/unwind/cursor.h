/* The general unwinder, which follows every register and every kind of rule. It is slow, so it serves only
 * irregular frames and the scan, and it needs a few KiB of stack. */
#pragma once

#include "arch/arch.h"
#include "runtime/unwind/readable.h"

struct cursor {
    struct registers registers;
    bool interrupted;          /* By a signal, so the pc is not a return address. */
    bool is_outermost;         /* The last step failed because there is no caller. */
    bool stack_pointer_is_low; /* After a guessed frame, whose size may not be known. */
    uintptr_t left_function;   /* The start of the function that the last step left. */
    struct readable *readable;
};

/* Starts in the calling function, which must not return while the cursor is in use. */
#define CURSOR_HERE(target, known)                          \
    do {                                                    \
        *(target) = (struct cursor){ .readable = (known) }; \
        arch_capture_registers(&(target)->registers);       \
    } while (0)

static inline uintptr_t cursor_stack_pointer(const struct cursor *cursor)
{
    return cursor->registers.value[ARCH_STACK_POINTER];
}

/* As in the frame table: one past an address inside the current instruction. */
static inline uintptr_t cursor_frame_address(const struct cursor *cursor)
{
    return arch_code_address(cursor->registers.pc) + cursor->interrupted;
}

/* Moves to the caller. False at the end of the stack. */
bool cursor_step(struct cursor *cursor);
/* These stay put, and return false, unless they arrive within a few frames. */
bool cursor_leave_function(struct cursor *cursor, const void *function);
bool cursor_reach_stack_pointer(struct cursor *cursor, uintptr_t stack_pointer);
