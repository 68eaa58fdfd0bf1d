/* Serves the plan that MEMLOUPE_PLAN names from the memory that MEMLOUPE_FAST_MEMORY does. Whatever goes
 * wrong, it says so once and the program goes on in ordinary memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* NULL if the block is not planned, or there is no room. */
void *serve_block(uintptr_t caller, size_t size, size_t alignment);
void serve_free(void *block);
