/* The unwind tables that a JIT has registered for its code. They stay in the program's memory. */
#pragma once

#include "runtime/unwind/cfi.h"

/* Without `is_one_entry`, the table goes on up to an empty entry. */
void registered_add(const void *table, bool is_one_entry);
void registered_remove(const void *table);
/* Hold the tables' lock. */
bool registered_find(uintptr_t instruction, struct cfi_row *row);
