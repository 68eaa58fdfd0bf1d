#include "runtime/heap/peak.h"

#include "ledger/message.h"
#include "runtime/core/debug.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/quick_lock.h"
#include "runtime/core/state.h"

enum { LARGEST_CREDIT = 128 << 10, EXACT_SETTLEMENTS = 4096, DEBTOR_LIMIT = 4096, TOLERANCE = 128 };

static struct heap {
    _Alignas(64) struct quick_lock lock;
    int64_t total;
    int64_t peak;
    int64_t crest;   /* The most that the total has been since it last ebbed. */
    int64_t credits; /* The sum over all debtors. */
    uint32_t debtor_count;
    uint32_t deals;
    _Atomic uint32_t shares;
    _Atomic bool threaded;
    _Atomic uint32_t restarts;
    uint32_t restarts_done;
} heap;

/* The shares that have credit. */
static struct peak_share *debtors[DEBTOR_LIMIT];

static void (*ebb_listener)(void);

static void start_epoch(int64_t peak)
{
    uint64_t epoch = atomic_load_explicit(&gate.peak_epoch, memory_order_relaxed) + 1;
    /* The ledger's goes first, so that no row is ever ahead of it. */
    atomic_store_explicit(&ledger.header->peak_epoch, epoch, memory_order_relaxed);
    atomic_store_explicit(&gate.peak_epoch, epoch, memory_order_release);
    ledger.header->peak = heap.peak = peak;
    ledger.header->peak_time =
        ledger_clock(session_has(SESSION_DETAIL) ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE);
}

static void grant(struct peak_share *share, int64_t credit)
{
    heap.credits += credit - share->credit;
    peak_write(&share->credit, credit);
    peak_write(&share->ceiling, credit);
}

static void set_debtor(struct peak_share *share, bool is_debtor)
{
    if (is_debtor && !share->rank && heap.debtor_count < DEBTOR_LIMIT) {
        debtors[heap.debtor_count] = share;
        share->rank = ++heap.debtor_count;
    } else if (!is_debtor && share->rank && heap.debtor_count) {
        struct peak_share *last = debtors[--heap.debtor_count];
        debtors[share->rank - 1] = last;
        last->rank = share->rank;
        share->rank = 0;
    }
    share->floor = share->rank ? -LARGEST_CREDIT : 0;
}

static int64_t pending_of(const struct peak_share *share)
{
    return share->restarts == heap.restarts_done ? peak_read(&share->pending) : 0;
}

/* How far the true heap may be above the known peak. */
static int64_t allowance(void)
{
    return heap.threaded && heap.debtor_count ? heap.peak / TOLERANCE : 0;
}

static int64_t within_limits(int64_t credit)
{
    return credit < 0 ? 0 : credit > LARGEST_CREDIT ? LARGEST_CREDIT : credit;
}

static bool has_asked_lately(const struct peak_share *share)
{
    return heap.deals - share->last_deal <= 1;
}

/* Those who have not asked lately get no room, so that idle threads do not crowd out a busy one. */
static void deal(const struct peak_share *dealer)
{
    int64_t now = heap.total;
    int64_t askers = 0;
    for (uint32_t i = 0; i < heap.debtor_count; i++) {
        now += pending_of(debtors[i]);
        askers += has_asked_lately(debtors[i]);
    }
    if (now > heap.peak)
        start_epoch(now);
    int64_t each = askers ? within_limits((heap.peak + allowance() - now) / askers) : 0;
    for (uint32_t i = 0; i < heap.debtor_count; i++)
        if (debtors[i] != dealer)
            grant(debtors[i], pending_of(debtors[i]) + (has_asked_lately(debtors[i]) ? each : 0));
    heap.deals++;
}

static int64_t room_for_credit(void)
{
    return heap.peak + allowance() - heap.total - heap.credits;
}

static void settle_among_others(struct peak_share *share, size_t freed)
{
    share->settlements += share->settlements < EXACT_SETTLEMENTS;
    share->last_deal = heap.deals;
    set_debtor(share, share->may_have_credit && share->settlements == EXACT_SETTLEMENTS);
    if (room_for_credit() < allowance() / (2 * (int64_t)heap.debtor_count + 1))
        deal(share);
    heap.total -= (int64_t)freed;
    if (share->rank)
        grant(share, within_limits(heap.debtor_count > 2 ? room_for_credit() / 2 : room_for_credit()));
    ledger.header->peak_error = greater(ledger.header->peak_error, (uint64_t)allowance());
}

static void settle_alone(struct peak_share *share, size_t freed)
{
    if (heap.total > heap.peak)
        start_epoch(heap.total);
    heap.total -= (int64_t)freed;
    set_debtor(share, true);
    grant(share, LARGEST_CREDIT);
    share->ceiling = within_limits(heap.peak - heap.total);
}

void peak_listen_for_ebb(void (*listener)(void))
{
    ebb_listener = listener;
}

static bool has_ebbed(size_t freed)
{
    enum { LEAST_EBB = 1 << 20, EBB_SHARE = 32 };
    if (heap.total + (int64_t)freed > heap.crest)
        heap.crest = heap.total + (int64_t)freed;
    if (heap.crest - heap.total < LEAST_EBB || heap.crest - heap.total < heap.crest / EBB_SHARE)
        return false;
    heap.crest = heap.total;
    return true;
}

void peak_settle(struct peak_share *share, size_t freed)
{
    if (!quick_lock_seize(&heap.lock)) {
        share->pending -= (int64_t)freed;
        return;
    }
    if (unlikely(heap.restarts_done != heap.restarts)) {
        heap.restarts_done = heap.restarts;
        heap.total = 0;
        ledger.header->peak_error = 0;
        start_epoch(0);
    }
    heap.total += pending_of(share);
    share->restarts = heap.restarts_done;
    share->pending = 0;
    grant(share, 0);
    if (heap.total > atomic_load_explicit(&ledger.header->highest, memory_order_relaxed))
        atomic_store_explicit(&ledger.header->highest, heap.total, memory_order_relaxed);
    if (!heap.threaded && share->may_have_credit)
        settle_alone(share, freed);
    else
        settle_among_others(share, freed);
    INVARIANT(!share->rank || debtors[share->rank - 1] == share);
    INVARIANT(heap.debtor_count || !heap.credits);
    ledger.header->rough_heap = heap.total;
    bool ebbs = ebb_listener && has_ebbed(freed);
    quick_lock_release(&heap.lock);
    if (unlikely(ebbs))
        ebb_listener();
}

void peak_join(struct peak_share *share, bool may_have_credit)
{
    *share = (struct peak_share){ .may_have_credit = may_have_credit,
                                  .settlements = share->settlements,
                                  .restarts = heap.restarts };
    if (may_have_credit && heap.shares++)
        heap.threaded = true;
}

void peak_expect_company(void)
{
    heap.threaded = true;
}

void peak_leave(struct peak_share *share)
{
    share->may_have_credit = false;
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
    ledger.header->peak_epoch = 1;
}
