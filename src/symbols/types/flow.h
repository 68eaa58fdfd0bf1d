/* Follows a new block through the function that received it, and collects the types that it is given. */
#pragma once

#include "symbols/code/module_code.h"
#include "symbols/types/describe.h"
#include "symbols/types/facts.h"

/* `offset` follows the call or jump by which the block arrives. `facts` starts zeroed. */
void flow_examine(struct module_code *code, struct describer *describer, uint64_t offset,
                  struct handover arrival, struct flow_facts *facts);
