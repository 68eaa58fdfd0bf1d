#pragma once

#include <stdint.h>

enum {
    ARCH_ELF_MACHINE = 62,
    ARCH_REGISTER_COUNT = 17,
    ARCH_FRAME_POINTER = 6,
    ARCH_STACK_POINTER = 7,
    ARCH_CALLEE_SAVED = 1 << 3 | 1 << 6 | 0xf << 12,
    ARCH_ARGUMENT_REGISTERS = 6,
    ARCH_LONGEST_CALL = 7,
    ARCH_RECORD_ENDS_FRAME = 1, /* So a frame pointer also gives the caller's stack pointer. */
    ARCH_RED_ZONE = 128,
    ARCH_LARGEST_PAGE = 4096,
    ARCH_SIGNAL_RETURN_SIZE = 9,
    ARCH_HAS_BARE_TRAMPOLINE = 0,
    ARCH_INDIRECT_RELOCATION = 37,
    ARCH_CAN_STEP = 1,
    ARCH_REQUEST_SIZE = 19,
};

static inline uintptr_t arch_code_address(uintptr_t return_address)
{
    return return_address;
}

static inline void arch_relax(void)
{
    __builtin_ia32_pause();
}
