#include "runtime/heap/peak.h"

#include "ledger/message.h"
#include "runtime/core/journal.h"
#include "runtime/core/lock.h"
#include "runtime/core/runtime.h"

enum { LARGEST_BATCH = 128 << 10, EXACT_SETTLEMENTS = 4096, BATCH_GROWTH = 16 };

static struct heap {
    _Alignas(64) struct quick_lock lock;
    int64_t total;
    int64_t peak;
    int64_t batches; /* The sum over all threads. */
    _Atomic uint32_t shares;
    _Atomic bool threaded;
    _Atomic uint32_t restarts;
    uint32_t restarts_done;
} heap;

static void start_epoch(void)
{
    heap.peak = heap.total;
    uint64_t epoch = atomic_load_explicit(&gate.peak_epoch, memory_order_relaxed) + 1;
    /* The ledger's goes first, so that no row is ever ahead of it. */
    atomic_store_explicit(&journal.header->peak_epoch, epoch, memory_order_relaxed);
    atomic_store_explicit(&gate.peak_epoch, epoch, memory_order_release);
    journal.header->peak_time =
        ledger_clock(session_has(SESSION_DETAIL) ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE);
}

static int64_t next_batch(struct peak_share *share)
{
    if (!share->batches)
        return 0;
    if (!heap.threaded)
        return LARGEST_BATCH;
    if (share->settlements < EXACT_SETTLEMENTS + LARGEST_BATCH / BATCH_GROWTH)
        share->settlements++;
    return share->settlements > EXACT_SETTLEMENTS
               ? (int64_t)(share->settlements - EXACT_SETTLEMENTS) * BATCH_GROWTH
               : 0;
}

static void settle(struct peak_share *share, size_t freed)
{
    if (unlikely(heap.restarts_done != heap.restarts)) {
        heap.restarts_done = heap.restarts;
        heap.total = 0;
        start_epoch();
    }
    if (unlikely(share->restarts != heap.restarts_done))
        share->pending = 0;
    share->restarts = heap.restarts_done;
    heap.total += share->pending;
    share->pending = 0;
    if (heap.total > heap.peak)
        start_epoch();
    heap.total -= (int64_t)freed;
    journal.header->rough_heap = heap.total;

    int64_t others = heap.batches - share->batch;
    share->batch = next_batch(share);
    heap.batches = others + share->batch;
    int64_t headroom = heap.peak - heap.total;
    share->ceiling = others || headroom > share->batch ? share->batch : headroom;
    /* The total can be off by all batches both at the true peak and at the one that we take for it. */
    if (others && 2 * (uint64_t)heap.batches > journal.header->peak_error)
        journal.header->peak_error = 2 * (uint64_t)heap.batches;
}

void peak_settle(struct peak_share *share, size_t freed)
{
    if (!quick_lock_take(&heap.lock)) {
        share->pending -= (int64_t)freed;
        return;
    }
    settle(share, freed);
    quick_lock_release(&heap.lock);
}

void peak_join(struct peak_share *share, bool batches)
{
    *share = (struct peak_share){ .batches = batches,
                                  .settlements = share->settlements,
                                  .restarts = heap.restarts };
    if (batches && heap.shares++)
        heap.threaded = true;
}

void peak_expect_company(struct peak_share *share)
{
    heap.threaded = true;
    peak_settle(share, 0);
}

void peak_leave(struct peak_share *share)
{
    share->batches = false;
    peak_settle(share, 0);
}

bool peak_heap_is_empty(const struct peak_share *own)
{
    return !heap.threaded && heap.total + own->pending == 0;
}

/* It takes no lock, since the holder may be waiting for the caller's; the next settlement does the work. */
void peak_restart(void)
{
    heap.restarts++;
}

void peak_reset(void)
{
    heap = (struct heap){ 0 };
    gate.peak_epoch = 1;
    journal.header->peak_epoch = 1;
}
