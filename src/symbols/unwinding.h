/* How to get from a frame to its caller's, by the file's unwind tables. It knows only the plain rules, which
 * are all that compilers make for ordinary functions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct symbol_file;

enum { UNWIND_REGISTERS = 32 };

/* The caller's stack pointer is the register `base`, as DWARF numbers them, plus `offset`. The other offsets
 * are from there, and 0 for what was not saved. */
struct unwind_rule {
    uint64_t base, offset;
    uint64_t return_at;
    uint64_t saved_at[UNWIND_REGISTERS];
};

bool unwind_rule_at(struct symbol_file *file, uint64_t offset, struct unwind_rule *rule);
