/* Machine instructions, reduced to what they do to pointers and sizes. Registers have their DWARF numbers. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    REGISTER_FIRST_LANE = 32, /* The halves of 16 vector registers, through which pairs of pointers go. */
    REGISTER_SCRATCH = 64,
    REGISTER_COUNT,
    REGISTER_NONE = 0xff, /* Reads as zero. */
    MOST_ARGUMENTS = 8,
};

/* Stands for the thread pointer: far from every address of a file. */
#define THREAD_POINTER (UINT64_C(1) << 62)

/* "The sum" is base + index * scale + offset. */
enum operation {
    OPERATION_SET,      /* subject = the sum */
    OPERATION_LOAD,     /* subject = memory at the sum */
    OPERATION_STORE,    /* memory at the sum = subject */
    OPERATION_MULTIPLY, /* subject = base * index */
    OPERATION_EITHER,   /* subject = base or index */
    OPERATION_SCRAMBLE, /* subject = something that depends on base and index */
    OPERATION_TEST,     /* Compares the subject with zero. */
};

struct instruction_step {
    uint8_t operation, subject, base, index;
    int32_t scale;
    uint64_t offset;
};

enum control {
    CONTROL_NEXT,
    CONTROL_CALL,
    CONTROL_JUMP,
    CONTROL_BRANCH,
    CONTROL_BRANCH_IF_ZERO,
    CONTROL_BRANCH_UNLESS_ZERO,
    CONTROL_SWITCH, /* A jump through a table, within the function. */
    CONTROL_RETURN,
    CONTROL_TRAP,
};

struct instruction {
    uint64_t address;
    uint64_t target; /* 0 if it is computed. */
    uint32_t first_step;
    uint8_t step_count, size, control;
    bool target_is_slot; /* The target is read from that address. */
    bool sets_flags;
    bool is_padding;
};

struct listing {
    VECTOR(struct instruction) instructions;
    VECTOR(struct instruction_step) steps;
};

/* How functions are called. */
struct convention {
    uint8_t arguments[MOST_ARGUMENTS];
    unsigned argument_count;
    uint8_t result, second_result, result_address, stack_pointer, frame_pointer;
    uint32_t preserved;   /* A bit for each register. */
    unsigned pushed_size; /* By a call. */
};

/* NULL for an ELF machine that cannot be decoded. */
const struct convention *convention_of(unsigned machine);

/* Whether Capstone has been needed, and could not be loaded. */
bool decoder_is_missing(void);

/* Appends the instructions in `bytes`, as far as they are valid. False if Capstone is not installed. */
bool listing_decode(struct listing *listing, unsigned machine, const unsigned char *bytes, size_t size,
                    uint64_t address);

static inline bool instruction_branches(const struct instruction *instruction)
{
    return instruction->control >= CONTROL_BRANCH && instruction->control <= CONTROL_BRANCH_UNLESS_ZERO;
}
