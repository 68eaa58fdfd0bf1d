/* The unwind tables of a module that the loader has no index of: .debug_frame, which is not even mapped, and
 * an .eh_frame without its header. They are found through the module's file, when a stack first needs them.
 */
#pragma once

#include "runtime/loader/modules.h"
#include "runtime/unwind/cfi.h"

/* Call it from call_with_tables. */
bool unindexed_find(const struct module *module, uintptr_t instruction, struct cfi_row *row);
