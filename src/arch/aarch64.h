#pragma once

#include <stdint.h>

enum {
    ARCH_ELF_MACHINE = 183,
    ARCH_REGISTER_COUNT = 32,
    ARCH_FRAME_POINTER = 29,
    ARCH_STACK_POINTER = 31,
    ARCH_CALLEE_SAVED = 0x7ff << 19,
    ARCH_ARGUMENT_REGISTERS = 8,
    ARCH_LONGEST_CALL = 4,
    ARCH_RECORD_ENDS_FRAME = 0,
    ARCH_RED_ZONE = 0,
    ARCH_LARGEST_PAGE = 65536,
    ARCH_SIGNAL_RETURN_SIZE = 8,
    ARCH_HAS_BARE_TRAMPOLINE = 1,
    ARCH_INDIRECT_RELOCATION = 1032,
    ARCH_CAN_STEP = 0,
    ARCH_REQUEST_SIZE = 20,
};

/* Strips a pointer authentication code. XPACLRI knows the address width, and does nothing on older cores. */
static inline uintptr_t arch_code_address(uintptr_t return_address)
{
    register uintptr_t link __asm__("x30") = return_address;
    __asm__("hint #7" : "+r"(link));
    return link;
}

static inline void arch_relax(void)
{
    __asm__ volatile("yield");
}
