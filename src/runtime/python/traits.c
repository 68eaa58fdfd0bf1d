#include "runtime/python/traits.h"

#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"

uint16_t *python_trait_segments[LEDGER_SEGMENT_LIMIT];
bool python_has_blocks;

void python_traits_set(uint32_t context, unsigned traits)
{
    uint16_t **segment = &python_trait_segments[context / ROWS_PER_SEGMENT];
    if (traits && !*segment) {
        LOCK_TABLES;
        *segment = *segment ? *segment : pages_take(ROWS_PER_SEGMENT * sizeof **segment);
        python_has_blocks = true;
    }
    if (*segment)
        (*segment)[context % ROWS_PER_SEGMENT] = (uint16_t)traits;
    else if (traits)
        runtime_stop(TROUBLE_NO_MEMORY);
}
