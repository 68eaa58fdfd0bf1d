/* From Capstone's instructions to ours. */
#pragma once

#include "symbols/code/instruction.h"

#include <capstone/capstone.h>

struct translation {
    const cs_insn *source;
    const uint16_t *written; /* Capstone's registers. */
    size_t written_count;
    struct listing *listing;
    struct instruction result;
};

void translate_x86_64(struct translation *translation);
void translate_aarch64(struct translation *translation);
uint8_t register_in_x86_64(unsigned name);
uint8_t register_in_aarch64(unsigned name);
/* Since Capstone 5 the forms that set flags have ids of their own. This gives that of the plain form. */
unsigned plain_id_in_aarch64(const cs_insn *source);

/* One instruction as Capstone has it, until the next call; or NULL. */
const cs_insn *decode_one(unsigned machine, const unsigned char *bytes, size_t size, uint64_t address,
                          cs_regs written, uint8_t *written_count);

static inline void emit(struct translation *translation, enum operation operation, uint8_t subject,
                        struct instruction_step sum)
{
    sum.operation = operation;
    sum.subject = subject;
    if (subject == REGISTER_NONE && operation != OPERATION_STORE)
        return;
    VECTOR_PUSH(&translation->listing->steps, sum);
    translation->result.step_count++;
}

static inline struct instruction_step sum_of(uint8_t base, uint64_t offset)
{
    return (struct instruction_step){ .base = base, .index = REGISTER_NONE, .offset = offset };
}

static inline struct instruction_step scaled_sum(uint8_t base, uint8_t index, int32_t scale)
{
    return (struct instruction_step){ .base = base, .index = index, .scale = scale };
}

static inline void emit_unknown(struct translation *translation, uint8_t subject)
{
    emit(translation, OPERATION_SCRAMBLE, subject, sum_of(REGISTER_NONE, 0));
}

static inline bool register_is_lane(uint8_t number)
{
    return number >= REGISTER_FIRST_LANE && number < REGISTER_SCRATCH;
}

/* A whole register, with both halves if it is a vector. */
static inline void emit_overwritten(struct translation *translation, uint8_t number)
{
    emit_unknown(translation, number);
    if (register_is_lane(number))
        emit_unknown(translation, number + 1);
}
