#include "symbols/access/effect.h"

#include "base/text.h"
#include "symbols/code/translate.h"

#include <elf.h>

enum { RDI = 5 };

static const struct sum nothing = { REGISTER_NONE, REGISTER_NONE, 0, 0, 0 };

static uint8_t general(uint8_t number)
{
    return number < 32 ? number : REGISTER_NONE;
}

/* `sum` plus an operand, which is a register or else the constant, times a factor. */
static struct sum plus(struct sum sum, uint8_t number, int64_t constant, int64_t factor)
{
    if (number == REGISTER_NONE)
        sum.offset += (uint64_t)constant * (uint64_t)factor;
    else
        sum = (struct sum){ sum.base, number, 0, factor, sum.offset };
    return sum;
}

static struct sum just(uint8_t number)
{
    return (struct sum){ number, REGISTER_NONE, 0, 0, 0 };
}

static void set(struct effect *effect, enum effect_kind kind, struct sum value)
{
    effect->kind = kind;
    effect->value = value;
}

static uint8_t x86_register(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG ? general(register_in_x86_64(operand->reg)) : REGISTER_NONE;
}

static void x86_operands(const cs_insn *source, struct effect *effect)
{
    const cs_x86 *detail = &source->detail->x86;
    for (const cs_x86_op *operand = detail->operands; operand < detail->operands + detail->op_count;
         operand++) {
        effect->read |= operand->access & CS_AC_READ ? register_bit(x86_register(operand)) : 0;
        if (operand->type != X86_OP_MEM || operand->mem.segment == X86_REG_FS ||
            operand->mem.segment == X86_REG_GS)
            continue;
        effect->memory = (struct sum){ general(register_in_x86_64(operand->mem.base)),
                                       general(register_in_x86_64(operand->mem.index)), 0, operand->mem.scale,
                                       (uint64_t)operand->mem.disp };
        if (operand->mem.base == X86_REG_RIP)
            effect->memory.offset += source->address + source->size;
        effect->has_memory = source->id != X86_INS_LEA && source->id != X86_INS_NOP &&
                             !text_starts_with(source->mnemonic, "prefetch");
        effect->width = operand->size;
        effect->is_wide = operand->size >= 16;
    }
    effect->repeats = text_starts_with(source->mnemonic, "rep ") && effect->has_memory;
    if (effect->repeats)
        effect->memory = just(RDI);
}

static void x86_arithmetic(const cs_insn *source, const cs_x86_op *first, const cs_x86_op *last,
                           struct effect *effect)
{
    uint8_t subject = effect->subject;
    uint8_t other = x86_register(last);
    int64_t constant = last->type == X86_OP_IMM ? last->imm : 0;
    unsigned id = source->id;
    bool counts = id == X86_INS_INC || id == X86_INS_DEC;
    int64_t sign = id == X86_INS_SUB || id == X86_INS_DEC ? -1 : 1;
    if (id == X86_INS_CMP)
        set(effect, EFFECT_COMPARE,
            subject == REGISTER_NONE ? plus(nothing, other, constant, 1)
                                     : plus(just(subject), other, constant, -1));
    else if (id == X86_INS_LEA)
        set(effect, EFFECT_SUM, effect->memory);
    else if (text_starts_with(source->mnemonic, "mov") &&
             (subject != REGISTER_NONE || first->type == X86_OP_MEM))
        set(effect,
            first->type == X86_OP_MEM ? EFFECT_STORE
            : effect->has_memory      ? EFFECT_LOAD
                                      : EFFECT_SUM,
            plus(just(other), REGISTER_NONE, constant, 1));
    else if ((id == X86_INS_ADD || id == X86_INS_SUB || counts) &&
             (!effect->has_memory || first->type == X86_OP_MEM))
        set(effect, effect->has_memory ? EFFECT_ADD_TO : EFFECT_SUM,
            plus(just(subject), counts ? REGISTER_NONE : other, counts ? 1 : constant, sign));
    else if (effect->has_memory)
        set(effect, id == X86_INS_ADD ? EFFECT_LOAD : EFFECT_OTHER, just(subject));
    else if (id == X86_INS_AND || id == X86_INS_CDQE) /* A mask only makes an index wrap around. */
        set(effect, EFFECT_SUM, just(id == X86_INS_CDQE ? (effect->subject = 0) : subject));
    else if (id == X86_INS_SHL && last->type == X86_OP_IMM)
        set(effect, EFFECT_SUM, plus(nothing, subject, 0, (int64_t)((uint64_t)1 << (constant & 63))));
    else if (id == X86_INS_IMUL && last->type == X86_OP_IMM)
        set(effect, EFFECT_SUM, plus(nothing, x86_register(last - 1), 0, constant));
}

static void x86_effect(const cs_insn *source, struct effect *effect)
{
    const cs_x86 *detail = &source->detail->x86;
    const cs_x86_op *first = detail->operands;
    x86_operands(source, effect);
    effect->subject = detail->op_count ? x86_register(first) : REGISTER_NONE;
    effect->is_narrow = detail->op_count && first->size < 8;
    effect->target = detail->op_count && first->type == X86_OP_IMM ? (uint64_t)first->imm : 0;
    if (source->id == X86_INS_CALL)
        effect->kind = EFFECT_CALL;
    else if (source->id == X86_INS_JMP || source->id == X86_INS_RET)
        effect->kind = EFFECT_LEAVE;
    else if (*source->mnemonic == 'j')
        effect->kind = EFFECT_BRANCH;
    else if (detail->op_count || source->id == X86_INS_CDQE)
        x86_arithmetic(source, first, first + (detail->op_count ? detail->op_count - 1 : 0), effect);
    /* Capstone has these write their first operand. */
    if (source->id == X86_INS_CMP || source->id == X86_INS_TEST)
        effect->written = 0;
    effect->sets_flags = source->id == X86_INS_SUB || source->id == X86_INS_DEC ||
                         source->id == X86_INS_ADD || source->id == X86_INS_INC;
}

static uint8_t arm_register(const cs_arm64_op *operand)
{
    return operand->type == ARM64_OP_REG ? general(register_in_aarch64(operand->reg)) : REGISTER_NONE;
}

static int64_t arm_scale(const cs_arm64_op *operand)
{
    return operand->shift.type == ARM64_SFT_LSL ? (int64_t)1 << (operand->shift.value % 63) : 1;
}

static void arm_transfer(const cs_insn *source, const cs_arm64_op *memory, struct effect *effect)
{
    const cs_arm64 *detail = &source->detail->arm64;
    bool is_post_indexed = memory + 1 < detail->operands + detail->op_count;
    bool loads = text_starts_with(source->mnemonic, "ld");
    effect->has_memory = !text_starts_with(source->mnemonic, "prf");
    effect->is_wide = detail->operands->reg - ARM64_REG_Q0 < 32;
    effect->memory = (struct sum){ general(register_in_aarch64(memory->mem.base)),
                                   general(register_in_aarch64(memory->mem.index)),
                                   (int8_t)(memory->ext == ARM64_EXT_UXTW   ? 32
                                            : memory->ext == ARM64_EXT_SXTW ? -32
                                                                            : 0),
                                   arm_scale(memory), (uint64_t)memory->mem.disp };
    effect->base_change = is_post_indexed     ? (memory[1].type == ARM64_OP_IMM ? memory[1].imm : 0)
                          : detail->writeback ? memory->mem.disp
                                              : 0;
    /* Capstone's own list of what is written is unreliable here. */
    effect->written = 0;
    for (const cs_arm64_op *operand = detail->operands; loads && operand < memory; operand++)
        effect->written |= register_bit(arm_register(operand));
    set(effect, loads ? EFFECT_LOAD : EFFECT_STORE, loads ? nothing : just(effect->subject));
}

static void arm_effect(const cs_insn *source, struct effect *effect)
{
    const cs_arm64 *detail = &source->detail->arm64;
    if (!detail->op_count) {
        effect->kind = source->id == ARM64_INS_RET ? EFFECT_LEAVE : EFFECT_OTHER;
        return;
    }
    const cs_arm64_op *first = detail->operands;
    const cs_arm64_op *last = first + detail->op_count - 1;
    effect->subject = arm_register(first);
    effect->is_narrow = first->type == ARM64_OP_REG && first->reg - ARM64_REG_W0 < 31;
    effect->sets_flags = detail->update_flags;
    for (const cs_arm64_op *operand = first; operand <= last; operand++) {
        if (operand->type == ARM64_OP_MEM) {
            arm_transfer(source, operand, effect);
            return;
        }
        effect->read |= operand > first ? register_bit(arm_register(operand)) : 0;
    }
    unsigned id = plain_id_in_aarch64(source);
    int64_t constant = last->type == ARM64_OP_IMM ? last->imm : 0;
    uint8_t second = detail->op_count > 1 ? arm_register(first + 1) : REGISTER_NONE;
    effect->target = (uint64_t)constant;
    effect->written = register_bit(effect->subject);
    if (id == ARM64_INS_BL || id == ARM64_INS_BLR)
        effect->kind = EFFECT_CALL;
    else if (id == ARM64_INS_BR || id == ARM64_INS_RET || strcmp(source->mnemonic, "b") == 0)
        effect->kind = EFFECT_LEAVE;
    else if (id == ARM64_INS_B || id == ARM64_INS_CBZ || id == ARM64_INS_CBNZ || id == ARM64_INS_TBZ ||
             id == ARM64_INS_TBNZ)
        effect->kind = EFFECT_BRANCH;
    else if (id == ARM64_INS_CMP)
        set(effect, EFFECT_COMPARE,
            plus(just(effect->subject), arm_register(last), constant, -arm_scale(last)));
    else if (id == ARM64_INS_MOV || id == ARM64_INS_SXTW || id == ARM64_INS_AND || id == ARM64_INS_ADRP)
        set(effect, EFFECT_SUM, plus(just(second), REGISTER_NONE, second == REGISTER_NONE ? constant : 0, 1));
    else if (id == ARM64_INS_ADD || id == ARM64_INS_SUB)
        set(effect, EFFECT_SUM,
            plus(just(second), arm_register(last), constant,
                 id == ARM64_INS_SUB ? -arm_scale(last) : arm_scale(last)));
    else if ((id == ARM64_INS_LSL || id == ARM64_INS_UBFIZ || id == ARM64_INS_SBFIZ) &&
             first[2].type == ARM64_OP_IMM)
        set(effect, EFFECT_SUM, plus(nothing, second, 0, (int64_t)((uint64_t)1 << (first[2].imm & 63))));
    if (effect->kind >= EFFECT_COMPARE)
        effect->written = 0;
}

bool effect_decode(unsigned machine, const unsigned char *bytes, size_t size, uint64_t address,
                   struct effect *effect)
{
    cs_regs written;
    uint8_t written_count;
    const cs_insn *source = decode_one(machine, bytes, size, address, written, &written_count);
    if (!source)
        return false;
    *effect = (struct effect){ .address = address,
                               .size = (uint8_t)source->size,
                               .subject = REGISTER_NONE,
                               .memory = nothing,
                               .value = nothing };
    for (size_t i = 0; machine == EM_X86_64 && i < written_count; i++)
        effect->written |= register_bit(register_in_x86_64(written[i]));
    (machine == EM_X86_64 ? x86_effect : arm_effect)(source, effect);
    return true;
}
