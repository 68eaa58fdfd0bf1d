#include "runtime/hooks/tracking.h"

void *track_attentively(struct lane *lane, struct site site, void *block, size_t size,
                        enum block_source source)
{
    if (source != FROM_OTHER && site.row->allocations < FIRST_CALLS)
        block = dangling_exchange(block, size, source == FROM_CALLOC);
    if (source != FROM_CALLOC)
        scrub_block(site.row, block, size);
    account_attentively(lane, site, (uintptr_t)block, size);
    return block;
}
