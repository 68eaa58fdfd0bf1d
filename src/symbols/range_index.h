/* Finds the ranges that cover an address. They may nest and overlap. A zeroed index is empty. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t reach; /* The greatest end of this range and all before it, which bounds a search. */
    size_t value;
};

struct range_index {
    VECTOR(struct range) ranges;
};

/* Empty ranges are ignored. */
void range_index_add(struct range_index *index, uint64_t start, uint64_t end, size_t value);
/* Call between adding and finding. */
void range_index_sort(struct range_index *index);
/* The covering range that starts last, or NULL. Of those that start together, the first added. */
const struct range *range_index_find(const struct range_index *index, uint64_t address);
/* The next covering range that starts together with `range`, or NULL. */
const struct range *range_index_next_twin(const struct range_index *index, const struct range *range,
                                          uint64_t address);
void range_index_clear(struct range_index *index);
