/* Logs Python's code objects, as ledger/python.h describes. Code with the same names and lines is logged
 * once, so a program that compiles one text again and again adds no stacks. */
#pragma once

#include "runtime/python/identities.h"
#include "runtime/python/interpreter.h"

/* Set in a code's number if it belongs to the machinery of `import`. */
#define CODE_IMPORTS 0x80000000U

COLD uint32_t code_look_up(uintptr_t code);

/* The ledger's number for its first instruction, with that flag; or 0. */
HOT_INLINE uint32_t code_number(uintptr_t code)
{
    uint32_t number = identity_of(code);
    return likely(number) ? number : code_look_up(code);
}

/* In units of two bytes, as instructions are counted. */
HOT_INLINE size_t code_length(uintptr_t code)
{
    enum { OLD_CODE_BYTES = 32 };
    return python.layout.minor >= 11 ? python_member(code, OBJECT_LENGTH)
                                     : python_member(python_member(code, OLD_CODE_BYTES), OBJECT_LENGTH) / 2;
}

/* For a forked child. */
void code_reset(void);
