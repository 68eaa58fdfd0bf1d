/* What is known of the blocks of each site that Python's allocators serve, or where the interpreter calls
 * malloc. The scan judges them by it. */
#pragma once

#include "runtime/core/ledger_writer.h"

enum python_trait {
    TRAIT_PYTHONS = 1 << 0,
    TRAIT_ANSWERABLE = 1 << 1,   /* Made for running Python code, and not by start-up or an import. */
    TRAIT_OF_EXTENSION = 1 << 2, /* Native code other than the interpreter asked for it. */
    TRAIT_OBJECT = 1 << 3,
    TRAIT_LINKED = 1 << 4, /* The garbage collector's two links come just before the object. */
    TRAIT_INTEGER = 1 << 5,
    TRAIT_OFFSET_SHIFT = 6, /* The object's offset in its block, in units of the next. */
    TRAIT_OFFSET_UNIT = 16,
};

/* Indexed as the ledger's rows are. A forked child keeps its parent's. */
INTERNAL uint16_t *python_trait_segments[LEDGER_SEGMENT_LIMIT];
/* Whether any site has traits. */
INTERNAL bool python_has_blocks;

HOT_INLINE unsigned python_traits(uint32_t context)
{
    const uint16_t *segment = python_trait_segments[context / ROWS_PER_SEGMENT];
    return segment ? segment[context % ROWS_PER_SEGMENT] : 0;
}

static inline size_t python_object_offset(unsigned traits)
{
    return (size_t)(traits >> TRAIT_OFFSET_SHIFT) * TRAIT_OFFSET_UNIT;
}

void python_traits_set(uint32_t context, unsigned traits);
