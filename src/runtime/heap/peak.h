/* Finds the moment of the heap's peak, and starts an epoch there.
 *
 * A peak can only be just before a free, so growth costs nothing. A thread that is alone knows how far it is
 * from the last peak, which makes that exact. Among others it adds its share to the total in batches, which
 * grow from nothing as it proves busy; the ledger gets the bound on the error. */
#pragma once

#include "runtime/core/support.h"

struct peak_share {
    int64_t pending; /* Not yet in the total. */
    int64_t ceiling; /* With more than this pending, the heap may be at a new peak. */
    int64_t batch;
    uint32_t settlements; /* Made among other threads. */
    uint32_t restarts;    /* What is pending from before the last one does not count. */
    bool batches;         /* False for threads that are ending, and for handlers. */
};

/* Adds what is pending to the total, looks for a peak, and then takes `freed` off. */
void peak_settle(struct peak_share *share, size_t freed);

/* Call after the row has been changed. */
HOT_INLINE void peak_allocate(struct peak_share *share, size_t size)
{
    share->pending += (int64_t)size;
    if (unlikely(share->pending > share->batch))
        peak_settle(share, 0);
}

/* Call before the row is changed. */
HOT_INLINE void peak_free(struct peak_share *share, size_t size)
{
    int64_t after = share->pending - (int64_t)size;
    if (unlikely(share->pending > share->ceiling || after < -share->batch))
        peak_settle(share, size);
    else
        share->pending = after;
}

void peak_join(struct peak_share *share, bool batches);
void peak_expect_company(struct peak_share *share);
void peak_leave(struct peak_share *share);
/* False if in doubt. */
bool peak_heap_is_empty(const struct peak_share *own);
/* From now on the total has only new blocks. */
void peak_restart(void);
void peak_reset(void);
