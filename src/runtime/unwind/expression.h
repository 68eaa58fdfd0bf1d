/* Evaluates the DWARF expressions of unwind rules: signal frames, realigned stacks, PLT entries. */
#pragma once

#include "arch/arch.h"
#include "runtime/unwind/readable.h"
#include "runtime/unwind/reader.h"

enum { OP_DEREF = 0x06, OP_BREG0 = 0x70 };

/* `value` holds the operand that the stack starts with, and then the result. */
bool expression_evaluate(struct reader code, const struct registers *registers, struct readable *readable,
                         uintptr_t *value);
