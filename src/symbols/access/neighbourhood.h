/* The decoded instructions around a program counter, which access.h keeps opaque. For this folder only. */
#pragma once

#include "symbols/access/access.h"
#include "symbols/access/effect.h"

struct neighbourhood {
    unsigned machine;
    VECTOR(struct effect) effects;
    size_t next; /* The one at the program counter, which may be past the last. */
};

/* For the instruction before the program counter. */
bool loop_is_stream(const struct neighbourhood *around, const uint64_t *registers);
