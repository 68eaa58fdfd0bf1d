/* Registers, taken apart for people. */
#pragma once

#include "base/error.h"
#include "pagetable/names.h"
#include "pagetable/regime.h"

struct register_field {
    const char *owner;
    struct figure name;
    uint64_t value;
    char *meaning;
};

/* A zeroed one is empty. Works with SCOPED(drop_fields). */
struct fields {
    struct register_field *items;
    size_t count, capacity;
};

PRINTF_LIKE(5)
void fields_add(struct fields *fields, const char *owner, const char *name, uint64_t value,
                const char *format, ...);
void drop_fields(struct fields *fields);

void regime_fields(const struct regime *regime, struct fields *fields);
