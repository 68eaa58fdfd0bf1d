/* The fingerprint by which GitHub's code scanning knows a line of source after it has moved. It is a hash of
 * the hundred characters that start at the line, without blanks. GitHub's upload action works it out too, and
 * warns of each result whose own differs, so this must be the same function. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct line_hash {
    uint64_t hash;
    uint32_t occurrence; /* Among the file's lines with that hash, from 1. */
};

/* Item 0 is of line 1. Works with SCOPED(drop_vector). */
struct line_hashes {
    struct line_hash *items;
    size_t count, capacity;
};

/* Empty if the file cannot be read. */
struct line_hashes line_hashes_of_file(const char *path);
