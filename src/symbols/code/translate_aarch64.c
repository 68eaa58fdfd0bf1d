#include "symbols/code/translate.h"

/* The zero register is REGISTER_NONE. The upper vector registers are not followed, and share the scratch one.
 */
static uint8_t register_number(unsigned name)
{
    if (name - ARM64_REG_X0 <= 28)
        return (uint8_t)(name - ARM64_REG_X0);
    if (name - ARM64_REG_W0 <= 30)
        return (uint8_t)(name - ARM64_REG_W0);
    if (name == ARM64_REG_X29 || name == ARM64_REG_X30)
        return name == ARM64_REG_X29 ? 29 : 30;
    if (name == ARM64_REG_SP)
        return 31;
    static const unsigned vectors[] = { ARM64_REG_V0, ARM64_REG_Q0, ARM64_REG_D0, ARM64_REG_S0 };
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        if (name - vectors[i] < 16)
            return (uint8_t)(REGISTER_FIRST_LANE + 2 * (name - vectors[i]));
    bool is_zero = name == ARM64_REG_INVALID || name == ARM64_REG_XZR || name == ARM64_REG_WZR;
    return is_zero ? REGISTER_NONE : REGISTER_SCRATCH;
}

static uint8_t register_of(const cs_arm64_op *operand)
{
    return operand->type == ARM64_OP_REG ? register_number(operand->reg) : REGISTER_NONE;
}

static unsigned width_of(const cs_arm64_op *operand)
{
    unsigned name = operand->reg;
    if (name - ARM64_REG_W0 <= 30 || name == ARM64_REG_WZR || name - ARM64_REG_S0 <= 31)
        return 4;
    return name - ARM64_REG_Q0 <= 31 ? 16 : 8;
}

static int32_t scale_of(const cs_arm64_op *operand)
{
    return operand->shift.type == ARM64_SFT_LSL && operand->shift.value < 31 ? 1 << operand->shift.value : 1;
}

static bool translate_transfer(struct translation *t, const cs_arm64 *detail)
{
    unsigned id = t->source->id;
    bool loads = id == ARM64_INS_LDR || id == ARM64_INS_LDUR || id == ARM64_INS_LDP ||
                 id == ARM64_INS_LDRSW || id == ARM64_INS_LDURSW || id == ARM64_INS_LDAR;
    bool stores = id == ARM64_INS_STR || id == ARM64_INS_STUR || id == ARM64_INS_STP || id == ARM64_INS_STLR;
    size_t count = id == ARM64_INS_LDP || id == ARM64_INS_STP ? 2 : 1;
    const cs_arm64_op *memory = &detail->operands[count];
    if ((!loads && !stores) || detail->op_count <= count || memory->type != ARM64_OP_MEM)
        return false;

    uint8_t base = register_number(memory->mem.base);
    struct instruction_step sum = scaled_sum(base, register_number(memory->mem.index), scale_of(memory));
    for (size_t turn = 0; turn < count; turn++) {
        /* A load may overwrite its own base. */
        size_t i = register_of(detail->operands) == base ? count - 1 - turn : turn;
        uint8_t subject = register_of(&detail->operands[i]);
        unsigned width = width_of(&detail->operands[i]);
        if (stores && subject == REGISTER_SCRATCH)
            emit_unknown(t, subject);
        for (unsigned part = 0; part < width; part += 8) {
            sum.offset = (uint64_t)memory->mem.disp + i * width + part;
            emit(t, loads ? OPERATION_LOAD : OPERATION_STORE, subject + (part && register_is_lane(subject)),
                 sum);
        }
    }
    if (detail->op_count > count + 1)
        emit(t, OPERATION_SET, base, sum_of(base, (uint64_t)memory[1].imm));
    else if (detail->writeback)
        emit(t, OPERATION_SET, base, sum_of(base, (uint64_t)memory->mem.disp));
    return true;
}

static struct instruction_step plus_operand(uint8_t base, const cs_arm64_op *operand, int32_t sign)
{
    if (operand->type != ARM64_OP_IMM)
        return scaled_sum(base, register_of(operand), sign * scale_of(operand));
    unsigned shift = operand->shift.type == ARM64_SFT_LSL ? operand->shift.value % 64 : 0;
    return sum_of(base, ((uint64_t)operand->imm << shift) * (uint64_t)(int64_t)sign);
}

/* From a general register into one half of a vector, or both. */
static bool translate_insertion(struct translation *t, const cs_arm64_op *operands)
{
    unsigned id = t->source->id;
    uint8_t lane = register_of(&operands[0]);
    struct instruction_step source = sum_of(register_of(&operands[1]), 0);
    if (id != ARM64_INS_FMOV && id != ARM64_INS_INS && id != ARM64_INS_MOV && id != ARM64_INS_DUP)
        return false;
    emit(t, OPERATION_SET, lane + (operands[0].vector_index == 1), source);
    if (id == ARM64_INS_DUP)
        emit(t, OPERATION_SET, lane + 1, source);
    return true;
}

static bool translate_arithmetic(struct translation *t, const cs_arm64 *detail)
{
    const cs_arm64_op *operands = detail->operands;
    uint8_t subject = register_of(&operands[0]);
    uint8_t left = detail->op_count > 1 ? register_of(&operands[1]) : REGISTER_NONE;
    uint8_t right = detail->op_count > 2 ? register_of(&operands[2]) : REGISTER_NONE;
    if (detail->op_count < 2 || subject == REGISTER_SCRATCH || left == REGISTER_SCRATCH ||
        register_is_lane(left))
        return false;
    if (register_is_lane(subject))
        return operands[1].type == ARM64_OP_REG && width_of(&operands[1]) == 8 &&
               translate_insertion(t, operands);
    switch (plain_id_in_aarch64(t->source)) {
    case ARM64_INS_MOV:
    case ARM64_INS_MOVZ:
    case ARM64_INS_SXTW:
    case ARM64_INS_ADR:
    case ARM64_INS_ADRP:
        emit(t, OPERATION_SET, subject, plus_operand(REGISTER_NONE, &operands[1], 1));
        return true;
    case ARM64_INS_ADD:
    case ARM64_INS_SUB:
        if (operands[2].shift.type > ARM64_SFT_LSL)
            return false;
        emit(t, OPERATION_SET, subject,
             plus_operand(left, &operands[2], plain_id_in_aarch64(t->source) == ARM64_INS_ADD ? 1 : -1));
        return true;
    case ARM64_INS_LSL:
    case ARM64_INS_SBFIZ:
    case ARM64_INS_UBFIZ:
        if (operands[2].type != ARM64_OP_IMM || (uint64_t)operands[2].imm >= 31)
            return false;
        emit(t, OPERATION_SET, subject, scaled_sum(REGISTER_NONE, left, 1 << operands[2].imm));
        return true;
    case ARM64_INS_MUL:
    case ARM64_INS_SMULL:
    case ARM64_INS_UMULL:
        emit(t, OPERATION_MULTIPLY, subject, scaled_sum(left, right, 1));
        return true;
    case ARM64_INS_MADD:
    case ARM64_INS_SMADDL:
    case ARM64_INS_UMADDL:
        emit(t, OPERATION_MULTIPLY, REGISTER_SCRATCH, scaled_sum(left, right, 1));
        emit(t, OPERATION_SET, subject, scaled_sum(register_of(&operands[3]), REGISTER_SCRATCH, 1));
        return true;
    case ARM64_INS_MRS:
        if (strstr(t->source->op_str, "tpidr_el0"))
            emit(t, OPERATION_SET, subject, sum_of(REGISTER_NONE, THREAD_POINTER));
        else
            emit_unknown(t, subject);
        return true;
    case ARM64_INS_CSEL:
        emit(t, OPERATION_EITHER, subject, scaled_sum(left, right, 1));
        return true;
    case ARM64_INS_ORR:
        if (left == REGISTER_NONE)
            emit(t, OPERATION_SET, subject, plus_operand(left, &operands[2], 1));
        return left == REGISTER_NONE;
    case ARM64_INS_AND:
        emit(t, OPERATION_SCRAMBLE, subject, scaled_sum(left, right, 1));
        return true;
    case ARM64_INS_CMP:
        if (operands[1].type == ARM64_OP_IMM && operands[1].imm == 0)
            emit(t, OPERATION_TEST, subject, sum_of(REGISTER_NONE, 0));
        return true;
    default:
        /* Capstone has these write their first operand. */
        return t->source->id == ARM64_INS_CMN || t->source->id == ARM64_INS_TST ||
               t->source->id == ARM64_INS_CCMP;
    }
}

static bool is_switch(const struct translation *t, uint8_t target)
{
    const struct listing *listing = t->listing;
    const struct instruction_step *before =
        listing->steps.count ? &listing->steps.items[listing->steps.count - 1] : NULL;
    return before && before->operation == OPERATION_SET && before->subject == target &&
           before->base != REGISTER_NONE && before->index != REGISTER_NONE;
}

static enum control control_of(struct translation *t, const cs_arm64 *detail)
{
    switch (t->source->id) {
    case ARM64_INS_RET:
        return CONTROL_RETURN;
    case ARM64_INS_BRK:
        return CONTROL_TRAP;
    case ARM64_INS_BL:
    case ARM64_INS_BLR:
        return CONTROL_CALL;
    case ARM64_INS_BR:
        return is_switch(t, register_of(detail->operands)) ? CONTROL_SWITCH : CONTROL_JUMP;
    case ARM64_INS_CBZ:
    case ARM64_INS_CBNZ:
        t->result.sets_flags = true;
        emit(t, OPERATION_TEST, register_of(detail->operands), sum_of(REGISTER_NONE, 0));
        return t->source->id == ARM64_INS_CBZ ? CONTROL_BRANCH_IF_ZERO : CONTROL_BRANCH_UNLESS_ZERO;
    case ARM64_INS_TBZ:
    case ARM64_INS_TBNZ:
        return CONTROL_BRANCH;
    case ARM64_INS_B:
        if (detail->cc == ARM64_CC_EQ || detail->cc == ARM64_CC_NE)
            return detail->cc == ARM64_CC_EQ ? CONTROL_BRANCH_IF_ZERO : CONTROL_BRANCH_UNLESS_ZERO;
        return detail->cc == ARM64_CC_INVALID || detail->cc == ARM64_CC_AL ? CONTROL_JUMP : CONTROL_BRANCH;
    default:
        return CONTROL_NEXT;
    }
}

void translate_aarch64(struct translation *t)
{
    const cs_arm64 *detail = &t->source->detail->arm64;
    t->result.sets_flags = detail->update_flags;
    t->result.is_padding = t->source->id == ARM64_INS_NOP;
    t->result.control = control_of(t, detail);
    if (t->result.control != CONTROL_NEXT) {
        if (detail->op_count && detail->operands[detail->op_count - 1].type == ARM64_OP_IMM)
            t->result.target = (uint64_t)detail->operands[detail->op_count - 1].imm;
        return;
    }
    if (translate_transfer(t, detail) || translate_arithmetic(t, detail))
        return;
    for (size_t i = 0; i < t->written_count; i++)
        emit_overwritten(t, register_number(t->written[i]));
}

uint8_t register_in_aarch64(unsigned name)
{
    return register_number(name);
}

unsigned plain_id_in_aarch64(const cs_insn *source)
{
#if CS_API_MAJOR >= 5
    if (source->id == ARM64_INS_ADDS || source->id == ARM64_INS_SUBS)
        return source->id == ARM64_INS_ADDS ? ARM64_INS_ADD : ARM64_INS_SUB;
    if (source->id == ARM64_INS_ANDS)
        return ARM64_INS_AND;
#endif
    return source->id;
}
