/* The code that a patched function's entry leads to. Only x86-64 has it; elsewhere the supervisor plans no
 * patch, and so none of this is reached. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ARCH_STUB_SIZE = 24 };

/* A call of a function whose signature the hook does not have. It lies in the hook's frame. */
struct arch_patched_call {
    uintptr_t notes[20];    /* For the handlers. */
    uintptr_t arguments[6]; /* As they will be passed on. */
    uintptr_t result;
    uintptr_t other_registers[2];
    void *target; /* To pass the call on to. */
    uint32_t number_and_flags, unused;
    uintptr_t record[2]; /* The frame record. The caller's stack begins after it. */
};

enum arch_stub_flags {
    ARCH_KEEPS_VECTORS = 1,   /* All vector registers, and not only those that carry arguments. */
    ARCH_STACK_ARGUMENTS = 2, /* Up to six more arguments are passed on. */
    ARCH_STUB_FLAGS = 4,
};

/* `before` sets the target, and returns whether `after` is to be called too; if not, the hook leaves no
 * frame. Neither can change an integer register unawares: compilers keep values in those that they know a
 * function to leave alone. */
void arch_patches_start(bool (*before)(struct arch_patched_call *),
                        void (*after)(struct arch_patched_call *));

static inline size_t arch_patched_number(const struct arch_patched_call *call)
{
    return call->number_and_flags / ARCH_STUB_FLAGS;
}

/* Each writes a stub of at most ARCH_STUB_SIZE bytes. The first leads to a hook with the function's own
 * signature, the second to the two handlers, and the third from Go's runtime.exit to a C function. */
void arch_write_plain_stub(uint8_t *stub, const void *hook);
void arch_write_general_stub(uint8_t *stub, size_t number, unsigned flags);
void arch_write_go_exit_stub(uint8_t *stub, void (*hook)(int status, uintptr_t goroutine));
