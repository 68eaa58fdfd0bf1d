/* Tells which of a plan's sites an allocation is from. */
#pragma once

#include "placement/modules.h"

enum { NO_SITE = -1 };

/* `caller` is the allocation function's return address. The stack is walked only if that is not enough. */
int matching_site(const struct plan *plan, struct loaded_modules *loaded, uintptr_t caller, size_t size);
