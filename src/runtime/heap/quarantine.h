/* In Valgrind mode freed blocks wait a while before the allocator gets them, as they do under Valgrind. A
 * second free is then seen for what it is, with the stack of the first, and a dangling pointer holds no new
 * block. */
#pragma once

#include "runtime/core/support.h"

/* False if the caller is to free the block itself. */
bool quarantine_hold(uintptr_t address, size_t size, uint32_t freed_by);
/* The context of the block's free, or 0 if that is too long ago. */
uint32_t quarantine_freed_by(uintptr_t address, size_t size);
/* The start of the waiting block that the address is in, or 0. */
uintptr_t quarantine_block_around(uintptr_t address);
