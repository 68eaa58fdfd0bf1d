/* Unwind rules for x86-64 code that has no table, as musl's has not. The code is followed from the
 * instruction to a return, and what it does to the stack pointer on the way says where the return address is.
 */
#pragma once

#include "runtime/unwind/cfi.h"

/* `start` is the next instruction to run. False if no way leads to a return. It needs 4 KiB of stack. */
bool derived_find(struct range code, uintptr_t start, bool is_after_call, struct cfi_row *row);
