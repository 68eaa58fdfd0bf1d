#include "supervisor/image/events.h"

#include "base/scoped.h"
#include "base/sort.h"
#include "ledger/message.h"
#include "recording/writer.h"
#include "supervisor/image/site_traits.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>

enum { RING_ROWS = sizeof(struct ledger_events) / sizeof(struct ledger_row) };

struct numbered_event {
    struct ledger_event event;
    size_t number;
};

struct batch {
    struct numbered_event *items;
    size_t count, capacity;
};

bool events_read_ring(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_ring *record = bytes;
    if (!ledger_view_row(&image->view, record->first_row) ||
        !ledger_view_row(&image->view, record->first_row + RING_ROWS - 1))
        return false;
    VECTOR_PUSH(&image->rings, record->first_row);
    return true;
}

/* Whatever caused an event from before `cutoff` was published before it, so the order is a causal one. */
static void take_from_ring(struct process_image *image, uint32_t first_row, uint64_t cutoff, bool log_is_read,
                           struct batch *batch)
{
    struct ledger_events *events = (struct ledger_events *)ledger_view_row(&image->view, first_row);
    /* Pairs with the release in trace_event(). */
    uint32_t written = atomic_load_explicit(&events->written, memory_order_acquire);
    uint32_t taken = events->taken;
    uint64_t now = ledger_now();
    if (image->view.damaged || written - taken > LEDGER_RING_EVENTS)
        taken = written;
    for (; taken != written; taken++) {
        struct ledger_event event = events->ring[taken % LEDGER_RING_EVENTS];
        bool is_known = image_site(image, event.context, NULL) && event.lane - 1U < image->lanes.count;
        if ((event.time > cutoff && event.time <= now) || (!is_known && !log_is_read))
            break;
        if (is_known)
            VECTOR_PUSH(batch, (struct numbered_event){ event, batch->count });
    }
    if (atomic_exchange(&events->taken, taken) != taken)
        syscall(SYS_futex, &events->taken, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static int compare_events(const void *first, const void *second)
{
    const struct numbered_event *a = first;
    const struct numbered_event *b = second;
    int order = compare_numbers(a->event.time, b->event.time);
    return order ? order : compare_numbers(a->number, b->number);
}

static struct block_event describe(struct process_image *image, const struct ledger_event *event)
{
    struct process_image *owner = NULL;
    const struct image_site *site = image_site(image, event->context, &owner);
    return (struct block_event){ .time = run_time(image->run, event->time),
                                 .address = event->address,
                                 .size = event->size,
                                 .thread = image->lanes.items[event->lane - 1].thread,
                                 .is_free = event->is_free,
                                 .site = site_traits(owner, site) };
}

bool events_deliver(struct process_image *image, bool stopped)
{
    uint64_t cutoff = ledger_now();
    uint64_t log_end = image->view.header->used;
    image_read(image, stopped);
    SCOPED(drop_vector) struct batch batch = { 0 };
    VECTOR_EACH (ring, &image->rings)
        take_from_ring(image, *ring, cutoff, image->view.position >= log_end, &batch);
    if (!batch.count)
        return false;
    VECTOR_SORT(&batch, compare_events);
    SCOPED(drop_vector) VECTOR(struct block_event) events = { 0 };
    VECTOR_EACH (numbered, &batch)
        VECTOR_PUSH(&events, describe(image, &numbered->event));
    /* A forked child has no record yet. */
    if (!image->is_recorded)
        RECORDING_ADD(image->run->recording, &image->record);
    image->is_recorded = true;
    const struct supervisor_callbacks *callbacks = &image->run->config->callbacks;
    callbacks->traced(callbacks->context, events.items, events.count);
    return true;
}
