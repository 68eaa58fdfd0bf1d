/* Finds the moment of the heap's peak, and starts an epoch there.
 *
 * A total that every call changes would make threads fight for one cache line. So each thread keeps its
 * changes pending, and settles them with the total only when they pass limits that it was given.
 *
 * A thread that is alone knows how far it is from the last peak, and a peak can only be just before a free,
 * so the result is exact. Among others, a thread settles every call until it proves busy, and then gets a
 * credit by which it may grow unseen. The total and all credits together are never more than 1/128 above the
 * known peak, so no peak is missed by more. When there is no room for a further credit, the settling thread
 * adds up what the others have pending, which may be a new peak, and deals the credits afresh. */
#pragma once

#include "runtime/core/support.h"

struct peak_share {
    int64_t pending; /* Not yet in the total. Other threads read it. */
    /* Other threads set these two. */
    int64_t credit;  /* An allocation that takes `pending` above this settles. */
    int64_t ceiling; /* So does a free that finds it above this, since that may end a peak. */
    int64_t floor;   /* And one that takes it below this, so that the total is never far off. */

    uint32_t rank;        /* Among those who have credit, from 1. */
    uint32_t last_deal;   /* Before it last settled. */
    uint32_t settlements; /* Made among other threads. */
    uint32_t restarts;    /* What is pending from before the last one does not count. */
    bool may_have_credit; /* False for threads that are ending, and for handlers. */
};

/* Adds what is pending to the total, looks for a peak, and then takes `freed` off. */
void peak_settle(struct peak_share *share, size_t freed);

HOT_INLINE int64_t peak_read(const int64_t *shared)
{
    return __atomic_load_n(shared, __ATOMIC_RELAXED);
}

HOT_INLINE void peak_write(int64_t *shared, int64_t value)
{
    __atomic_store_n(shared, value, __ATOMIC_RELAXED);
}

/* Call after the row has been changed. */
HOT_INLINE void peak_allocate(struct peak_share *share, size_t size)
{
    int64_t after = share->pending + (int64_t)size;
    peak_write(&share->pending, after);
    if (unlikely(after > peak_read(&share->credit)))
        peak_settle(share, 0);
}

/* Call before the row is changed. */
HOT_INLINE void peak_free(struct peak_share *share, size_t size)
{
    int64_t after = share->pending - (int64_t)size;
    if (unlikely(share->pending > peak_read(&share->ceiling) || after < share->floor))
        peak_settle(share, size);
    else
        peak_write(&share->pending, after);
}

/* The listener is called, inside a hook, each time that the heap has fallen clearly from a high. */
void peak_listen_for_ebb(void (*listener)(void));

void peak_join(struct peak_share *share, bool may_have_credit);
void peak_expect_company(void);
/* Afterwards no other thread touches the share. */
void peak_leave(struct peak_share *share);
/* False if in doubt. */
bool peak_heap_is_empty(const struct peak_share *own);
/* From now on the total has only new blocks. */
void peak_restart(void);
void peak_reset(void);
