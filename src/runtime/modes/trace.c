#include "runtime/modes/trace.h"

#include "ledger/message.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/list.h"
#include "runtime/core/lock.h"
#include "runtime/core/quick_lock.h"
#include "runtime/heap/slot.h"

enum { PATIENCE = 100 * 1000 * 1000 };

static struct list spare_rings;
static _Atomic bool supervisor_is_gone;

COLD static struct ledger_events *take_ring(void)
{
    LOCK_TABLES;
    if (spare_rings.count)
        return ((struct ledger_events **)spare_rings.items)[--spare_rings.count];
    uint32_t first_row = ledger_add_rows(sizeof(struct ledger_events) / sizeof(struct ledger_row));
    struct ledger_ring *record = first_row ? ledger_begin(sizeof *record) : NULL;
    if (!record)
        return NULL;
    record->first_row = first_row;
    ledger_commit(record, RECORD_RING);
    return (struct ledger_events *)ledger_row_at(first_row);
}

COLD static void await_room(struct ledger_events *events, uint32_t written)
{
    KEEP_ERRNO;
    for (uint32_t taken; written - (taken = events->taken) == LEDGER_RING_EVENTS && !supervisor_is_gone;) {
        quick_lock_show_life();
        if (ledger_is_open() && ledger_ring_bell())
            wait_for_change(&events->taken, taken, PATIENCE);
        else
            supervisor_is_gone = true;
    }
}

static void trace_event(struct lane *lane, struct ledger_event event)
{
    if (!lane->events && !(lane->events = take_ring()))
        return;
    struct ledger_events *events = lane->events;
    uint32_t written = atomic_load_explicit(&events->written, memory_order_relaxed);
    if (written - events->taken == LEDGER_RING_EVENTS)
        await_room(events, written);
    event.lane = lane->id;
    events->ring[written % LEDGER_RING_EVENTS] = event;
    /* Pairs with the supervisor's acquire, in events.c. */
    atomic_store_explicit(&events->written, written + 1, memory_order_release);
}

static bool admit(struct lane *lane, struct site *site, struct counted_block *block)
{
    if (site->label && !lane->paused)
        trace_event(lane, (struct ledger_event){ ledger_now(), block->address, block->size,
                                                 .context = slot_context(site->label) });
    return true;
}

static void trace_block(struct lane *lane, const struct counted_block *block, bool is_free)
{
    uint32_t context = slot_context(block->slot);
    if (slot_lane(block->slot) != SLOT_UNCOUNTED_LANE && context >= ledger.first_context)
        trace_event(lane, (struct ledger_event){ ledger_now(), block->address, block->size,
                                                 .context = context, .is_free = is_free });
}

/* Now, so that the trace has the free before the address's next use. */
static void take(struct lane *lane, struct counted_block *block)
{
    trace_block(lane, block, true);
}

static void put_back(struct lane *lane, const struct counted_block *block)
{
    trace_block(lane, block, false);
}

const struct block_mode trace_mode = {
    .sees_all_allocations = true, .sees_all_frees = true, .admit = admit, .take = take, .put_back = put_back
};

void trace_release(struct lane *lane)
{
    struct ledger_events **spare =
        lane->events ? list_add(&spare_rings, sizeof(struct ledger_events *)) : NULL;
    if (spare)
        *spare = lane->events;
    lane->events = NULL;
}

void trace_reset(void)
{
    spare_rings = (struct list){ 0 };
}
