/* The linker's index and the lengths of entries are trusted, as by the program's own exceptions, so they are
 * made here. The input is a split point, and the contents of one common entry and one function's. */
#include "runtime/unwind/cfi.h"
#include "runtime/unwind/expression.h"
#include "target.h"

struct table {
    uint8_t version, encodings[3];
    int32_t section, count, start, entry;
    uint8_t entries[];
};

static uint8_t *put_entry(uint8_t *at, uint32_t link, const uint8_t *contents, size_t size)
{
    uint32_t head[] = { (uint32_t)(sizeof link + size), link };
    return mempcpy(mempcpy(at, head, sizeof head), contents, size);
}

static void evaluate(const struct cfi_row *row, struct cfi_rule rule)
{
    if (rule.kind != CFI_AT_EXPRESSION && rule.kind != CFI_IS_EXPRESSION)
        return;
    static uintptr_t stack[64];
    struct registers registers = { 0 };
    for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++)
        registers.value[i] = (uintptr_t)&stack[i];
    struct readable readable = { .stack = { (uintptr_t)stack, (uintptr_t)(stack + 64) } };
    uintptr_t value = 0;
    expression_evaluate(cfi_expression(row, rule), &registers, &readable, &value);
}

/* Only the stack above is readable, so that a sanitizer's own memory is never taken for one. */
bool address_is_readable(uintptr_t address)
{
    (void)address;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size || data[0] >= size)
        return 0;
    size_t common_size = data[0], own_size = size - 1 - common_size;
    struct table *table = malloc(sizeof *table + 4 * sizeof(uint32_t) + common_size + own_size);
    uint8_t *own = put_entry(table->entries, 0, data + 1, common_size);
    put_entry(own, (uint32_t)(own + sizeof(uint32_t) - table->entries), data + 1 + common_size, own_size);
    *table = (struct table){ 1,
                             { ENCODING_S32, ENCODING_U32, ENCODING_FROM_HEADER | ENCODING_S32 },
                             .count = 1,
                             .entry = (int32_t)(own - (uint8_t *)table) };
    struct cfi_row row;
    if (cfi_find((const uint8_t *)table, (uintptr_t)table + 1024, &row)) {
        evaluate(&row, row.rules.cfa);
        for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++)
            evaluate(&row, row.rules.registers[i]);
    }
    free(table);
    return 0;
}
