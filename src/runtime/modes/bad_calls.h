/* Logs wrong calls to the allocator, once for each kind and stack, and counts the repeats. */
#pragma once

#include "runtime/heap/block_map.h"
#include "runtime/heap/sites.h"

/* `after_each` may be NULL. It is called once a new one has been logged, and may end the process. */
void bad_calls_start(void (*after_each)(void));

/* A double or an invalid free. */
COLD void bad_call_unknown_block(struct lane *lane, struct call call, enum ledger_function function,
                                 uintptr_t address);
/* For a failed allocation: a size with its top bit set was most likely a negative number. */
COLD void bad_call_check_size(struct lane *lane, struct call call, enum ledger_function function,
                              size_t size);
