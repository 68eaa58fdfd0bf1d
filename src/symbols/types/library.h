/* Knows the standard libraries of C, C++ and Rust: which of their functions say what a block is for. */
#pragma once

#include "symbols/code/module_code.h"
#include "symbols/types/describe.h"
#include "symbols/types/facts.h"

/* `offset` is a return address. `facts` starts zeroed. */
void library_examine(struct module_code *code, struct describer *describer, uint64_t offset,
                     struct library_facts *facts);
/* The class of a block that starts with this pointer, or NULL. make_shared's block has that of its object. */
const struct shape *library_class_of_vtable(struct module_code *code, struct describer *describer,
                                            uint64_t vtable_pointer);
