/* DWARF's call frame information says, for each instruction, where the caller's registers are. It is a small
 * program for each function, which this runs up to that instruction. The result is a row: a rule for the
 * canonical frame address (CFA), which is the caller's stack pointer, and a rule for each register, mostly an
 * offset from the CFA. */
#pragma once

#include "arch/arch.h"
#include "runtime/unwind/reader.h"

enum cfi_kind {
    CFI_UNCHANGED,
    CFI_UNDEFINED,
    CFI_AT_OFFSET, /* From the canonical frame address (CFA): the caller's stack pointer. */
    CFI_IS_OFFSET,
    CFI_IN_REGISTER,
    CFI_AT_EXPRESSION,
    CFI_IS_EXPRESSION,
};

struct cfi_rule {
    uint8_t kind;
    uint8_t base;  /* Of the CFA's offset. */
    int32_t value; /* An offset, a register, or where the expression is, counted from the entry. */
};

struct cfi_rules {
    struct cfi_rule cfa; /* CFI_IS_OFFSET or CFI_IS_EXPRESSION. */
    int32_t cfa_offset;  /* The last one given, which outlasts an expression. */
    struct cfi_rule registers[ARCH_REGISTER_COUNT];
};

struct cfi_row {
    struct cfi_rules rules;
    const uint8_t *entry;
    uintptr_t function, function_size;
    unsigned return_register;
    bool is_signal_frame;
};

/* `table` is the module's .eh_frame_hdr. False if nothing covers the instruction. */
bool cfi_find(const uint8_t *table, uintptr_t instruction, struct cfi_row *row);

/* Whether such a header, which may be NULL, has an index that cfi_find can search. */
bool cfi_is_indexed(const uint8_t *table);

/* A run of entries without an index. */
struct cfi_section {
    const uint8_t *start;
    size_t size;
    uintptr_t bias;      /* To add to its addresses. */
    bool is_debug_frame; /* Otherwise it has the form of .eh_frame. */
};

/* The next function's entry after `entry`, or with NULL the first, and the code that it covers; or NULL. */
const uint8_t *cfi_next_function(const struct cfi_section *section, const uint8_t *entry, struct range *code);
bool cfi_evaluate(const struct cfi_section *section, const uint8_t *entry, uintptr_t instruction,
                  struct cfi_row *row);

struct reader cfi_expression(const struct cfi_row *row, struct cfi_rule rule);
