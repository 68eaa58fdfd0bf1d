#include "runtime/unwind/cfi.h"

enum { SAVED_STATE_LIMIT = 4, LONGEST_LEB = 10 };

enum operation {
    CFA_NOP = 0x00,
    CFA_SET_LOC = 0x01,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_AARCH64_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    CFA_GNU_NEGATIVE_OFFSET_EXTENDED = 0x2f,
    /* These carry an operand in their low six bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

struct interpreter {
    struct cfi_row *row;
    uint64_t code_unit;
    uint64_t data_unit; /* Mostly negative; products wrap. */
    unsigned pointer_encoding;
    bool has_augmentation;
    uintptr_t bias;
    uintptr_t location;
    struct cfi_rules initial;
    struct cfi_rules saved[SAVED_STATE_LIMIT];
    size_t saved_count;
};

bool cfi_is_indexed(const uint8_t *table)
{
    return table && table[0] == 1 && table[3] == (ENCODING_FROM_HEADER | ENCODING_S32);
}

static const uint8_t *search_table(const uint8_t *table, uintptr_t instruction)
{
    struct reader header = { table + 4, table + 4 + (size_t)2 * LONGEST_LEB, false };
    read_pointer(&header, table[1]);
    size_t count = read_pointer(&header, table[2]);
    const struct {
        int32_t start, entry;
    } *index = (const void *)header.at;
    size_t low = 0;
    for (size_t high = header.failed ? 0 : count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)table + (uintptr_t)(intptr_t)index[middle].start <= instruction)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? table + index[low - 1].entry : NULL;
}

static struct reader open_entry(const uint8_t *entry)
{
    struct reader reader = { entry, entry + sizeof(uint32_t), false };
    uint64_t length = read_unsigned(&reader, sizeof(uint32_t));
    reader.failed = length == UINT32_MAX; /* The 64-bit form, which no linker indexes. */
    reader.end = reader.at + length;
    return reader;
}

/* Reads a common information entry up to its instructions. */
static void read_common_entry(struct interpreter *state, struct reader *entry)
{
    read_unsigned(entry, sizeof(uint32_t));
    uint64_t version = read_unsigned(entry, 1);
    const char *augmentation = (const char *)entry->at;
    while (read_unsigned(entry, 1))
        continue;
    if (version >= 4)
        read_bytes(entry, 2);
    state->code_unit = read_uleb(entry);
    state->data_unit = read_sleb(entry);
    state->row->return_register = (unsigned)(version == 1 ? read_unsigned(entry, 1) : read_uleb(entry));
    if (entry->failed || *augmentation != 'z') {
        entry->failed = entry->failed || *augmentation;
        return;
    }
    state->has_augmentation = true;
    struct reader data = read_block(entry);
    while (*++augmentation) {
        if (*augmentation == 'R')
            state->pointer_encoding = (unsigned)read_unsigned(&data, 1);
        else if (*augmentation == 'P')
            read_pointer(&data, (unsigned)read_unsigned(&data, 1));
        else if (*augmentation == 'L')
            read_unsigned(&data, 1);
        else if (*augmentation == 'S')
            state->row->is_signal_frame = true;
    }
}

static void set_rule(struct interpreter *state, uint64_t number, enum cfi_kind kind, uint64_t value)
{
    /* Rules for vector registers are of no use here. */
    if (number < ARCH_REGISTER_COUNT)
        state->row->rules.registers[number] =
            (struct cfi_rule){ .kind = (uint8_t)kind, .value = (int32_t)value };
}

static void restore_rule(struct interpreter *state, uint64_t number)
{
    if (number < ARCH_REGISTER_COUNT)
        state->row->rules.registers[number] = state->initial.registers[number];
}

static int32_t skip_expression(const struct interpreter *state, struct reader *code)
{
    int32_t position = (int32_t)(code->at - state->row->entry);
    read_block(code);
    return position;
}

/* The operations whose first operand is the register that they describe. */
static void describe_register(struct interpreter *state, unsigned operation, struct reader *code)
{
    uint64_t number = read_uleb(code);
    switch (operation) {
    case CFA_OFFSET_EXTENDED:
        set_rule(state, number, CFI_AT_OFFSET, read_uleb(code) * state->data_unit);
        break;
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        set_rule(state, number, CFI_AT_OFFSET, -read_uleb(code) * state->data_unit);
        break;
    case CFA_OFFSET_EXTENDED_SF:
        set_rule(state, number, CFI_AT_OFFSET, read_sleb(code) * state->data_unit);
        break;
    case CFA_VAL_OFFSET:
        set_rule(state, number, CFI_IS_OFFSET, read_uleb(code) * state->data_unit);
        break;
    case CFA_VAL_OFFSET_SF:
        set_rule(state, number, CFI_IS_OFFSET, read_sleb(code) * state->data_unit);
        break;
    case CFA_RESTORE_EXTENDED:
        restore_rule(state, number);
        break;
    case CFA_UNDEFINED:
        set_rule(state, number, CFI_UNDEFINED, 0);
        break;
    case CFA_SAME_VALUE:
        set_rule(state, number, CFI_UNCHANGED, 0);
        break;
    case CFA_REGISTER:
        set_rule(state, number, CFI_IN_REGISTER, read_uleb(code));
        break;
    case CFA_EXPRESSION:
        set_rule(state, number, CFI_AT_EXPRESSION, skip_expression(state, code));
        break;
    case CFA_VAL_EXPRESSION:
        set_rule(state, number, CFI_IS_EXPRESSION, skip_expression(state, code));
        break;
    default:
        code->failed = true;
    }
}

static void describe_cfa(struct interpreter *state, unsigned operation, struct reader *code)
{
    struct cfi_rule *cfa = &state->row->rules.cfa;
    int32_t *offset = &state->row->rules.cfa_offset;
    if (operation == CFA_DEF_CFA || operation == CFA_DEF_CFA_SF || operation == CFA_DEF_CFA_REGISTER) {
        cfa->kind = CFI_IS_OFFSET;
        cfa->base = (uint8_t)lesser(read_uleb(code), UINT8_MAX);
    }
    if (operation == CFA_DEF_CFA || operation == CFA_DEF_CFA_OFFSET)
        *offset = (int32_t)read_uleb(code);
    else if (operation == CFA_DEF_CFA_SF || operation == CFA_DEF_CFA_OFFSET_SF)
        *offset = (int32_t)(read_sleb(code) * state->data_unit);
    else if (operation == CFA_DEF_CFA_EXPRESSION)
        *cfa = (struct cfi_rule){ .kind = CFI_IS_EXPRESSION, .value = skip_expression(state, code) };
    if (cfa->kind != CFI_IS_EXPRESSION)
        cfa->value = *offset;
}

static void execute_one(struct interpreter *state, struct reader *code)
{
    unsigned byte = (unsigned)read_unsigned(code, 1);
    unsigned operand = byte & 0x3f;
    unsigned operation = byte == operand ? byte : byte - operand;
    switch (operation) {
    case CFA_ADVANCE_LOC:
        state->location += operand * state->code_unit;
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        state->location +=
            read_unsigned(code, (size_t)1 << (operation - CFA_ADVANCE_LOC1)) * state->code_unit;
        break;
    case CFA_SET_LOC:
        state->location = state->bias + read_pointer(code, state->pointer_encoding);
        break;
    case CFA_OFFSET:
        set_rule(state, operand, CFI_AT_OFFSET, read_uleb(code) * state->data_unit);
        break;
    case CFA_RESTORE:
        restore_rule(state, operand);
        break;
    case CFA_REMEMBER_STATE:
        code->failed |= state->saved_count == SAVED_STATE_LIMIT;
        if (!code->failed)
            state->saved[state->saved_count++] = state->row->rules;
        break;
    case CFA_RESTORE_STATE:
        code->failed |= state->saved_count == 0;
        if (!code->failed)
            state->row->rules = state->saved[--state->saved_count];
        break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
    case CFA_DEF_CFA_EXPRESSION:
        describe_cfa(state, operation, code);
        break;
    case CFA_GNU_ARGS_SIZE:
        read_uleb(code);
        break;
    case CFA_NOP:
    case CFA_AARCH64_NEGATE_RA_STATE: /* Every return address is stripped, signed or not. */
    case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
        break;
    default:
        describe_register(state, operation, code);
    }
}

static bool execute(struct interpreter *state, struct reader code, uintptr_t instruction)
{
    while (reader_has_more(&code) && state->location <= instruction)
        execute_one(state, &code);
    return !code.failed;
}

static bool lies_within(const struct cfi_section *section, size_t offset)
{
    return offset < section->size && section->size - offset >= 2 * sizeof(uint32_t) &&
           (size_t)(open_entry(section->start + offset).end - section->start) <= section->size;
}

/* Reads a function's entry and its common entry up to their instructions. False for a common entry. */
static bool open_function(struct interpreter *state, const struct cfi_section *section, const uint8_t *entry,
                          struct reader *own, struct reader *common)
{
    *own = open_entry(entry);
    uint64_t link = read_unsigned(own, sizeof(uint32_t));
    if (own->failed || (section->is_debug_frame ? !lies_within(section, link) : !link))
        return false;
    *common = open_entry(section->is_debug_frame ? section->start + link : own->at - sizeof(uint32_t) - link);
    read_common_entry(state, common);
    state->bias = section->bias;
    state->row->function = section->bias + read_pointer(own, state->pointer_encoding);
    state->row->function_size = read_pointer(own, state->pointer_encoding & ENCODING_FORMAT_BITS);
    if (state->has_augmentation)
        read_block(own);
    return !own->failed && !common->failed;
}

const uint8_t *cfi_next_function(const struct cfi_section *section, const uint8_t *entry, struct range *code)
{
    for (entry = entry ? open_entry(entry).end : section->start;
         lies_within(section, (size_t)(entry - section->start)); entry = open_entry(entry).end) {
        struct reader own = open_entry(entry);
        if (!reader_has_more(&own))
            break;
        struct reader common;
        struct cfi_row row = { 0 };
        if (open_function(&(struct interpreter){ .row = &row }, section, entry, &own, &common)) {
            *code = (struct range){ row.function, row.function + row.function_size };
            return entry;
        }
    }
    return NULL;
}

bool cfi_evaluate(const struct cfi_section *section, const uint8_t *entry, uintptr_t instruction,
                  struct cfi_row *row)
{
    *row = (struct cfi_row){ .entry = entry };
    struct interpreter state = { .row = row };
    struct reader own;
    struct reader common;
    if (!open_function(&state, section, entry, &own, &common) ||
        instruction - row->function >= row->function_size || !execute(&state, common, instruction))
        return false;
    state.initial = row->rules;
    state.location = row->function;
    return execute(&state, own, instruction) && row->return_register < ARCH_REGISTER_COUNT &&
           row->rules.cfa.kind != CFI_UNCHANGED && row->rules.cfa.base < ARCH_REGISTER_COUNT;
}

bool cfi_find(const uint8_t *table, uintptr_t instruction, struct cfi_row *row)
{
    const uint8_t *entry = cfi_is_indexed(table) ? search_table(table, instruction) : NULL;
    return entry && cfi_evaluate(&(struct cfi_section){ 0 }, entry, instruction, row);
}

struct reader cfi_expression(const struct cfi_row *row, struct cfi_rule rule)
{
    const uint8_t *start = row->entry + rule.value;
    struct reader length = { start, start + LONGEST_LEB, false };
    size_t size = read_uleb(&length);
    return (struct reader){ length.at, length.at + size, length.failed };
}
