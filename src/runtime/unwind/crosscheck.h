/* The checked build compares every stack with what libgcc's unwinder finds, and aborts if they differ. */
#pragma once

#include "runtime/unwind/walker.h"

/* The hash that a walk from this call should give. */
/* False if libgcc stops at a frame that we may get past. */
bool crosscheck_hash(struct call call, uint64_t *hash);
void crosscheck_report(struct call call, bool agreed);
/* Appends the number of comparisons to the file that MEMLOUPE_CROSSCHECK_LOG names. */
void crosscheck_finish(void);
