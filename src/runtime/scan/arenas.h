/* Where the allocator keeps its blocks, at the moment of a scan. */
#pragma once

#include "runtime/core/support.h"

/* Whoever has an allocator of their own may keep anything in the break. */
bool arenas_own_break(void);
/* The ranges may overlap. glibc's largest blocks, which are mappings of their own, are not among them. */
void arenas_each(void (*visit)(struct range));
