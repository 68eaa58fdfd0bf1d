/* In Valgrind mode freed blocks wait a while before the allocator gets them, as they do under Valgrind. A
 * second free is then seen for what it is, with the stack of the first, and a dangling pointer holds no new
 * block. */
#pragma once

#include "runtime/heap/modes.h"

INTERNAL const struct block_mode quarantine_mode;

/* The context of the block's free, or 0 if that is too long ago. */
uint32_t quarantine_freed_by(uintptr_t address, size_t size);
/* The start of the waiting block that the address is in, or 0. */
uintptr_t quarantine_block_around(uintptr_t address);
