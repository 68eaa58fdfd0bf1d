/* Hands out the planned sites' blocks. The caller holds the library's lock, except where it says otherwise.
 */
#pragma once

#include "placement/plan.h"

bool blocks_start(const struct plan *plan);

/* NULL if the site has reached its limit, or the fast memory is full. */
void *blocks_allocate(unsigned site, size_t size, size_t alignment);
void blocks_free(void *block);
size_t blocks_size(const void *block);

/* It needs no lock. */
bool blocks_own(const void *block);

/* The most bytes that each site has had at once, and how often it got none. */
struct site_use {
    uint64_t used, most_used, refusals;
};

const struct site_use *blocks_use(unsigned site);
