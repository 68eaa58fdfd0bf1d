#include "runtime/hooks/tracking.h"

void *track_attentively(struct lane *lane, struct site site, void *block, size_t size, struct block_form form)
{
    bool is_early = dangling_cares_for(site.row);
    if (is_early)
        block = dangling_exchange(block, size, form);
    if (!form.is_zeroed)
        scrub_block(site.row, block, size);
    account_attentively(lane, site, (uintptr_t)block, size);
    if (is_early)
        dangling_mark((uintptr_t)block, size);
    return block;
}

void track_move_attentively(struct lane *lane, struct site site, uintptr_t address, size_t size)
{
    bool is_early = dangling_cares_for(site.row);
    account_attentively(lane, site, address, size);
    if (is_early)
        dangling_mark(address, size);
}
