#include "runtime/hooks/tracking.h"

void *track_attentively(struct lane *lane, struct site site, void *block, size_t size, struct block_form form)
{
    if (site.row->allocations < FIRST_CALLS)
        block = dangling_exchange(block, size, form);
    if (!form.is_zeroed)
        scrub_block(site.row, block, size);
    account_attentively(lane, site, (uintptr_t)block, size);
    return block;
}
