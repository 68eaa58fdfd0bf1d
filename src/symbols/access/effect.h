/* What an instruction does to memory and to the general registers, as far as addresses depend on it. */
#pragma once

#include "symbols/code/instruction.h"

/* base + index * scale + offset */
struct sum {
    uint8_t base, index;
    int8_t index_bits; /* 32 or -32 for a narrow index, unsigned or signed; otherwise 0. */
    int64_t scale;
    uint64_t offset;
};

enum effect_kind {
    EFFECT_OTHER,
    EFFECT_SUM,     /* subject = value */
    EFFECT_LOAD,    /* subject = memory + value */
    EFFECT_STORE,   /* memory = value */
    EFFECT_ADD_TO,  /* memory += value */
    EFFECT_COMPARE, /* value, less memory if it has that, against zero */
    EFFECT_CALL,
    EFFECT_BRANCH,
    EFFECT_LEAVE, /* Never goes on to the next instruction. */
};

struct effect {
    uint64_t address, target;
    enum effect_kind kind;
    uint8_t size, subject;
    uint8_t width;          /* Of the memory, on x86-64. */
    uint32_t read, written; /* A bit for each register. */
    bool has_memory, is_wide, repeats, is_narrow, sets_flags;
    struct sum memory, value;
    int64_t base_change; /* Of the memory's base, by the instruction itself. */
};

/* False if the bytes are no instruction that Capstone knows. */
bool effect_decode(unsigned machine, const unsigned char *bytes, size_t size, uint64_t address,
                   struct effect *effect);

static inline uint32_t register_bit(uint8_t number)
{
    return number < 32 ? 1U << number : 0;
}

static inline uint64_t sum_value(struct sum sum, const uint64_t *registers)
{
    uint64_t index = sum.index < 32 ? registers[sum.index] : 0;
    index = sum.index_bits > 0 ? (uint32_t)index : sum.index_bits < 0 ? (uint64_t)(int32_t)index : index;
    return (sum.base < 32 ? registers[sum.base] : 0) + index * (uint64_t)sum.scale + sum.offset;
}
