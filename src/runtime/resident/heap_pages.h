/* Divides the pages of a range among the live blocks on them, the gaps between those, and the rest. */
#pragma once

#include "runtime/core/support.h"

struct rest_of_range {
    uint64_t size, resident;
};

/* Tallies the pages that have blocks, and returns the others. The range is one of whole pages. */
struct rest_of_range heap_pages_tally(struct range range, bool shares_pages);
/* Whether heap_pages_tally might find a block there. */
bool heap_pages_exist(struct range range);
/* For each census; ranges must then come in order. */
void heap_pages_start(void);
