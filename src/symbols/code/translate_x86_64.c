#include "symbols/code/translate.h"

enum { RAX = 0, RBP = 6, RSP = 7 };

static uint8_t register_number(unsigned name)
{
    static const uint16_t names[][5] = {
        { X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH },
        { X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH },
        { X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH },
        { X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH },
        { X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
        { X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
        { X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
        { X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
    };
    static const uint16_t numbered[] = { X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B };
    if (name - X86_REG_XMM0 < 16)
        return (uint8_t)(REGISTER_FIRST_LANE + 2 * (name - X86_REG_XMM0));
    if (name - X86_REG_YMM0 < 16)
        return (uint8_t)(REGISTER_FIRST_LANE + 2 * (name - X86_REG_YMM0));
    for (size_t i = 0; i < COUNT_OF(numbered); i++)
        if (name - numbered[i] < 8)
            return (uint8_t)(8 + name - numbered[i]);
    for (size_t number = 0; name != X86_REG_INVALID && number < COUNT_OF(names); number++)
        for (size_t i = 0; i < COUNT_OF(*names); i++)
            if (names[number][i] == name)
                return (uint8_t)number;
    return REGISTER_NONE;
}

static uint8_t register_of(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG ? register_number(operand->reg) : REGISTER_NONE;
}

static struct instruction_step address_of(struct translation *t, const cs_x86_op *operand, uint64_t lane)
{
    const x86_op_mem *memory = &operand->mem;
    struct instruction_step sum =
        scaled_sum(register_number(memory->base), register_number(memory->index), memory->scale);
    sum.offset = (uint64_t)memory->disp + 8 * lane;
    if (memory->base == X86_REG_RIP)
        sum.offset += t->source->address + t->source->size;
    if (memory->segment == X86_REG_FS || memory->segment == X86_REG_GS)
        sum.offset += THREAD_POINTER;
    return sum;
}

/* The register that holds an operand, or one half of it. */
static uint8_t fetch(struct translation *t, const cs_x86_op *operand, unsigned lane)
{
    uint8_t number = register_of(operand);
    if (number != REGISTER_NONE)
        return register_is_lane(number) ? (uint8_t)(number + lane) : number;
    if (operand->type == X86_OP_MEM)
        emit(t, OPERATION_LOAD, REGISTER_SCRATCH, address_of(t, operand, lane));
    else if (operand->type == X86_OP_IMM)
        emit(t, OPERATION_SET, REGISTER_SCRATCH, sum_of(REGISTER_NONE, (uint64_t)operand->imm));
    else
        emit_unknown(t, REGISTER_SCRATCH);
    return REGISTER_SCRATCH;
}

static void put(struct translation *t, const cs_x86_op *operand, unsigned lane, uint8_t source)
{
    uint8_t number = register_of(operand);
    if (operand->type == X86_OP_MEM)
        emit(t, OPERATION_STORE, source, address_of(t, operand, lane));
    else
        emit(t, OPERATION_SET, register_is_lane(number) ? (uint8_t)(number + lane) : number,
             sum_of(source, 0));
}

static bool translate_move(struct translation *t, const cs_x86_op *first, const cs_x86_op *last, size_t count)
{
    const cs_x86_op *middle = count > 2 ? first + 1 : first;
    switch (t->source->id) {
    case X86_INS_MOV:
    case X86_INS_MOVABS:
    case X86_INS_MOVSXD:
    case X86_INS_MOVQ:
    case X86_INS_VMOVQ:
    case X86_INS_MOVD:
        if (first->size < 4)
            return false;
        put(t, first, 0, fetch(t, last, 0));
        if (register_is_lane(register_of(first)))
            put(t, first, 1, REGISTER_NONE);
        return true;
    case X86_INS_MOVAPS:
    case X86_INS_MOVUPS:
    case X86_INS_MOVDQA:
    case X86_INS_MOVDQU:
    case X86_INS_VMOVAPS:
    case X86_INS_VMOVUPS:
    case X86_INS_VMOVDQA:
    case X86_INS_VMOVDQU:
        put(t, first, 0, fetch(t, last, 0));
        put(t, first, 1, fetch(t, last, 1));
        return true;
    case X86_INS_MOVHPS:
    case X86_INS_PUNPCKLQDQ:
    case X86_INS_VPUNPCKLQDQ:
    case X86_INS_MOVLHPS:
        if (first->type != X86_OP_REG)
            return false;
        put(t, first, 1, fetch(t, last, 0));
        put(t, first, 0, fetch(t, middle, 0));
        return true;
    case X86_INS_LEA:
        emit(t, OPERATION_SET, register_of(first), address_of(t, last, 0));
        return true;
    case X86_INS_PUSH:
        emit(t, OPERATION_STORE, fetch(t, first, 0), sum_of(RSP, (uint64_t)-8));
        emit(t, OPERATION_SET, RSP, sum_of(RSP, (uint64_t)-8));
        return true;
    case X86_INS_POP:
        emit(t, OPERATION_LOAD, register_of(first), sum_of(RSP, 0));
        emit(t, OPERATION_SET, RSP, sum_of(RSP, 8));
        return true;
    case X86_INS_LEAVE:
        emit(t, OPERATION_SET, RSP, sum_of(RBP, 8));
        emit_unknown(t, RBP);
        return true;
    default:
        return t->source->id == X86_INS_CDQE;
    }
}

static bool translate_arithmetic(struct translation *t, const cs_x86_op *first, const cs_x86_op *last,
                                 size_t count)
{
    uint8_t subject = register_of(first);
    unsigned id = t->source->id;
    if (id == X86_INS_CMP && last->type == X86_OP_IMM && last->imm == 0) {
        emit(t, OPERATION_TEST, fetch(t, first, 0), sum_of(REGISTER_NONE, 0));
        return true;
    }
    if (subject == REGISTER_NONE || register_is_lane(subject) || first->size < 4)
        return false;
    if (id == X86_INS_TEST && subject == register_of(last))
        emit(t, OPERATION_TEST, subject, sum_of(REGISTER_NONE, 0));
    else if (id == X86_INS_XOR && subject == register_of(last))
        emit(t, OPERATION_SET, subject, sum_of(REGISTER_NONE, 0));
    else if (id == X86_INS_ADD || id == X86_INS_SUB)
        emit(t, OPERATION_SET, subject, scaled_sum(subject, fetch(t, last, 0), id == X86_INS_ADD ? 1 : -1));
    else if (id == X86_INS_INC || id == X86_INS_DEC)
        emit(t, OPERATION_SET, subject, sum_of(subject, id == X86_INS_INC ? 1 : UINT64_MAX));
    else if ((id == X86_INS_SHL || id == X86_INS_SAL) && last->type == X86_OP_IMM && (uint64_t)last->imm < 31)
        emit(t, OPERATION_SET, subject, scaled_sum(REGISTER_NONE, subject, 1 << last->imm));
    else if (id == X86_INS_IMUL && count == 3)
        emit(t, OPERATION_SET, subject,
             scaled_sum(REGISTER_NONE, fetch(t, first + 1, 0), (int32_t)last->imm));
    else if (id == X86_INS_IMUL && count == 2)
        emit(t, OPERATION_MULTIPLY, subject, scaled_sum(subject, fetch(t, last, 0), 1));
    else if (strncmp(t->source->mnemonic, "cmov", strlen("cmov")) == 0)
        emit(t, OPERATION_EITHER, subject, scaled_sum(subject, fetch(t, last, 0), 1));
    else if (id == X86_INS_AND || id == X86_INS_OR)
        emit(t, OPERATION_SCRAMBLE, subject, scaled_sum(subject, register_of(last), 1));
    else
        return false;
    return true;
}

/* A table holds addresses, or offsets that the instruction before has added to its own. */
static bool is_switch(const struct translation *t, const cs_x86_op *operand)
{
    if (operand->type == X86_OP_MEM)
        return operand->mem.base == X86_REG_INVALID && operand->mem.index != X86_REG_INVALID;
    const struct listing *listing = t->listing;
    const struct instruction_step *before =
        listing->steps.count ? &listing->steps.items[listing->steps.count - 1] : NULL;
    return before && before->operation == OPERATION_SET && before->subject == register_of(operand) &&
           before->index != REGISTER_NONE;
}

static bool translate_control(struct translation *t, const cs_x86_op *operand)
{
    struct instruction *result = &t->result;
    unsigned id = t->source->id;
    const cs_detail *detail = t->source->detail;
    if (id == X86_INS_RET)
        result->control = CONTROL_RETURN;
    else if (id == X86_INS_UD2 || id == X86_INS_HLT || id == X86_INS_INT3)
        result->control = CONTROL_TRAP;
    else if (id == X86_INS_CALL)
        result->control = CONTROL_CALL;
    else if (id == X86_INS_JMP)
        result->control =
            operand->type != X86_OP_IMM && is_switch(t, operand) ? CONTROL_SWITCH : CONTROL_JUMP;
    else if (id == X86_INS_JE || id == X86_INS_JNE)
        result->control = id == X86_INS_JE ? CONTROL_BRANCH_IF_ZERO : CONTROL_BRANCH_UNLESS_ZERO;
    else if (memchr(detail->groups, X86_GRP_JUMP, detail->groups_count))
        result->control = CONTROL_BRANCH;
    else
        return false;
    result->target_is_slot = operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP;
    if (result->target_is_slot)
        result->target = address_of(t, operand, 0).offset;
    else if (operand->type == X86_OP_IMM)
        result->target = (uint64_t)operand->imm;
    return true;
}

void translate_x86_64(struct translation *t)
{
    static const cs_x86_op absent;
    const cs_x86 *detail = &t->source->detail->x86;
    const cs_x86_op *first = detail->op_count ? detail->operands : &absent;
    const cs_x86_op *last = detail->op_count ? first + detail->op_count - 1 : &absent;
    for (size_t i = 0; i < t->written_count; i++)
        t->result.sets_flags |= t->written[i] == X86_REG_EFLAGS;
    t->result.is_padding = t->source->id == X86_INS_NOP;
    if (t->result.is_padding || translate_control(t, first) ||
        translate_move(t, first, last, detail->op_count))
        return;
    bool multiplies = t->source->id == X86_INS_MUL && first->size == 8;
    if (multiplies)
        emit(t, OPERATION_MULTIPLY, RAX, scaled_sum(RAX, fetch(t, first, 0), 1));
    else if (translate_arithmetic(t, first, last, detail->op_count))
        return;
    /* Capstone has these write their first operand. */
    if (t->source->id == X86_INS_TEST || t->source->id == X86_INS_CMP)
        return;
    if (first->type == X86_OP_MEM && (first->access & CS_AC_WRITE)) {
        emit_unknown(t, REGISTER_SCRATCH);
        put(t, first, 0, REGISTER_SCRATCH);
    }
    for (size_t i = 0; i < t->written_count; i++) {
        uint8_t number = register_number(t->written[i]);
        if (number != RAX || !multiplies)
            emit_overwritten(t, number);
    }
}

uint8_t register_in_x86_64(unsigned name)
{
    return register_number(name);
}
