/* Tells allocator wrappers from other functions by their code. A wrapper asks for the size that its caller
 * chose, and hands the block back, untyped, without filling it in. Clearing it, copying the caller's data
 * into it and putting a header before it are no filling. Use it while the file is being read. */
#pragma once

#include "symbols/code/module_code.h"
#include "symbols/types/describe.h"
#include "symbols/types/request.h"

/* `offset` follows the call, which is made as `request` says; with no size arguments, that is not known.
 * `facts` starts zeroed. */
void conduct_examine(struct module_code *code, struct describer *describer, uint64_t offset,
                     struct request request, struct conduct_facts *facts);
