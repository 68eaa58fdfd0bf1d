#include "symbols/access/neighbourhood.h"

#include <elf.h>

enum { LONGEST_INSTRUCTION = 15, LOOK_BACK = 8, RCX = 2, LONG_REPEAT = 512, LOWEST_GLOBAL = 1 << 22 };

/* Returns whether an instruction ends at the program counter. */
static bool decode_from(struct neighbourhood *around, const unsigned char *code, size_t at, size_t before,
                        size_t size, uint64_t pc)
{
    around->effects.count = around->next = 0;
    while (at < size) {
        struct effect effect;
        if (!effect_decode(around->machine, code + at, size - at, pc - before + at, &effect)) {
            if (around->machine == EM_X86_64)
                break;
            /* Newer than Capstone. Most instructions write the register in their lowest bits. */
            effect = (struct effect){ .address = pc - before + at,
                                      .size = 4,
                                      .written = 1U << code[at] % 32,
                                      .subject = REGISTER_NONE };
        }
        VECTOR_PUSH(&around->effects, effect);
        at += effect.size;
        if (at == before)
            around->next = around->effects.count;
        if (at > before && !around->next)
            break;
    }
    return around->next;
}

struct neighbourhood *neighbourhood_decode(unsigned machine, const unsigned char *code, size_t before,
                                           size_t after, uint64_t pc)
{
    struct neighbourhood *around = xcalloc(1, sizeof *around);
    around->machine = machine;
    /* x86 code that is read from the wrong byte falls into step within a few instructions. */
    size_t last_start = machine != EM_X86_64           ? before % 4
                        : before > LONGEST_INSTRUCTION ? before - LONGEST_INSTRUCTION
                                                       : 0;
    for (size_t start = machine == EM_X86_64 ? 0 : last_start; start <= last_start; start++)
        if (decode_from(around, code, start, before, before + after, pc))
            break;
    return around;
}

void neighbourhood_free(struct neighbourhood *around)
{
    free(around->effects.items);
    free(around);
}

/* What may have been written if the program came to `top` by a jump back to it. */
static uint32_t written_in_loop(const struct neighbourhood *around, const struct effect *top)
{
    uint32_t written = 0;
    uint32_t so_far = 0;
    for (const struct effect *effect = top; effect < around->effects.items + around->effects.count;
         effect++) {
        so_far |= effect->written;
        if ((effect->kind == EFFECT_BRANCH || effect->kind == EFFECT_LEAVE) && effect->target == top->address)
            written = so_far;
    }
    return written;
}

/* Looks for the sum that made a base which is gone, and for the registers in it that are not. */
static bool recover_base(const struct neighbourhood *around, const uint64_t *registers, struct access *access)
{
    const struct effect *last = &around->effects.items[around->next - 1];
    uint8_t wanted = last->memory.base;
    uint32_t changed = last->written;
    for (const struct effect *effect = last; effect > around->effects.items && last - effect < LOOK_BACK;) {
        uint32_t looped = written_in_loop(around, effect--);
        if (looped & register_bit(wanted) || (effect->kind >= EFFECT_CALL && effect->kind != EFFECT_BRANCH))
            return false;
        changed |= looped | effect->written;
        if (!(effect->written & register_bit(wanted)))
            continue;
        if (effect->kind != EFFECT_SUM)
            return false;
        struct sum sum = effect->value;
        bool has_base = !(changed & register_bit(sum.base));
        bool has_index = !(changed & register_bit(sum.index));
        if (has_base && has_index && !(last->written & register_bit(last->memory.index))) {
            uint64_t before[32];
            memcpy(before, registers, sizeof before);
            before[last->memory.base] = sum_value(sum, registers);
            access->certainty = wanted == last->memory.base ? ACCESS_EXACT : ACCESS_NEAR;
            access->address = sum_value(last->memory, before);
            return true;
        }
        access->address = has_base && sum.base != REGISTER_NONE ? registers[sum.base] : 0;
        access->other_address =
            has_index && sum.index != REGISTER_NONE && sum.scale == 1 ? registers[sum.index] : 0;
        access->certainty = ACCESS_NEAR;
        if (access->address || access->other_address)
            return true;
        wanted = sum.base;
    }
    return false;
}

struct access access_find(const struct neighbourhood *around, const uint64_t *registers)
{
    const struct effect *current =
        around->next && around->next < around->effects.count ? &around->effects.items[around->next] : NULL;
    /* A repeated instruction is interrupted in its middle. */
    if (current && current->repeats)
        return (struct access){ ACCESS_EXACT, sum_value(current->memory, registers),
                                .is_stream = registers[RCX] >= LONG_REPEAT };
    const struct effect *last = around->next ? &around->effects.items[around->next - 1] : NULL;
    if (!last || !last->has_memory || last->kind >= EFFECT_CALL)
        return (struct access){ .follows_jump = last && last->kind == EFFECT_LEAVE };

    struct access access = { ACCESS_EXACT, sum_value(last->memory, registers) - (uint64_t)last->base_change,
                             .is_wide = last->is_wide, .is_stream = loop_is_stream(around, registers) };
    struct sum memory = last->memory;
    bool lost_base = last->written & register_bit(memory.base);
    bool lost_index = last->written & register_bit(memory.index);
    if (lost_index && !lost_base) {
        memory.index = REGISTER_NONE;
        access.certainty = ACCESS_NEAR;
        access.address = sum_value(memory, registers);
        access.other_address = memory.base == REGISTER_NONE ? 0 : registers[memory.base];
    } else if (lost_base && memory.offset >= LOWEST_GLOBAL && memory.offset <= INT32_MAX) {
        access.certainty = ACCESS_NEAR; /* Without PIE, the offset is a global's address. */
        access.address = memory.offset;
    } else if (lost_base && !lost_index && memory.index != REGISTER_NONE && memory.scale == 1 &&
               !memory.index_bits) {
        access.certainty = ACCESS_NEAR; /* Either register of a plain sum may be the pointer. */
        access.address = registers[memory.index];
    } else if (lost_base && !recover_base(around, registers, &access)) {
        access.certainty = ACCESS_STAND_IN;
        access.address = registers[memory.base] + memory.offset;
        access.other_address = registers[memory.base];
    }
    return access;
}
