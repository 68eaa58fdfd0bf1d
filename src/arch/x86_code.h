/* Tells the length and the shape of an x86-64 instruction, which is all that patching a function's entry and
 * following its stack pointer need. The runtime uses it too, so it cannot be Capstone. The encodings are
 * those of Intel's Software Developer's Manual, volume 2, chapter 2 and appendix A. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { X86_LONGEST = 15, X86_RAX = 0, X86_RSP = 4, X86_RBP = 5, X86_NO_REGISTER = 0xff };

enum x86_flow {
    X86_GOES_ON,
    X86_CALLS,
    X86_JUMPS,
    X86_BRANCHES,
    X86_RETURNS,
    X86_TRAPS,
};

/* Registers have the numbers that instructions give them. */
struct x86_instruction {
    uint8_t length;
    uint8_t map; /* 0 for opcodes of one byte, 1 for those after 0f, and so on. */
    uint8_t opcode;
    uint8_t flow;
    uint8_t modrm_at;    /* Where that byte is, or 0. */
    uint8_t reg;         /* Its middle field: a register, or more of the opcode. */
    uint8_t base;        /* The register of its last field, or the one in the opcode. */
    uint8_t relative_at; /* Where a distance from the instruction's end is, or 0. */
    bool is_direct;      /* That distance is where it calls or jumps to, and not an operand's address. */
    bool uses_memory, has_index, has_segment, is_wide;
    int32_t displacement; /* That distance, or the offset from the base. */
    int32_t immediate;
};

/* False if the bytes are no instruction, or end within it. */
bool x86_decode(const uint8_t *code, size_t size, struct x86_instruction *instruction);

/* For one with `relative_at`. */
static inline uint64_t x86_target(const struct x86_instruction *instruction, uint64_t address)
{
    return address + instruction->length + (uint64_t)(int64_t)instruction->displacement;
}

/* What assemblers and linkers put between functions. */
static inline bool x86_is_padding(const struct x86_instruction *instruction)
{
    return instruction->map
               ? instruction->map == 1 && instruction->opcode == 0x1f
               : (instruction->opcode == 0x90 && instruction->base == X86_RAX) || instruction->opcode == 0xcc;
}
