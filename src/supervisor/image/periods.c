#include "supervisor/image/periods.h"

#include "ledger/message.h"
#include "recording/reader.h"

#include <stdio.h>

bool periods_read_period(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    struct ledger_period period = *(const struct ledger_period *)bytes;
    if (period.id != image->periods.count + 1)
        return false;
    period.phase[sizeof period.phase - 1] = '\0';
    VECTOR_PUSH(&image->periods, period);
    image->resets = period.resets;
    image->run->has_periods = true;
    return true;
}

static const char *phase_name(const struct process_image *image, uint32_t period)
{
    const char *name = period ? image->periods.items[period - 1].phase : "";
    return *name ? name : recording_phase(image->run->recording, 0)->name;
}

bool periods_read_mark(struct process_image *image, const void *bytes, size_t size)
{
    static const enum mark_action actions[] = { [ACTION_MARK] = MARK_PHASE,
                                                [ACTION_RESET] = MARK_RESET,
                                                [ACTION_PAUSE] = MARK_PAUSE,
                                                [ACTION_RESUME] = MARK_RESUME };
    (void)size;
    const struct ledger_mark *record = bytes;
    if (record->action >= COUNT_OF(actions) || record->period > image->periods.count)
        return false;
    image->is_parent = true; /* Keeps its row, which the mark refers to. */
    RECORDING_ADD(image->run->recording,
                  &(struct mark_record){ image->record.id, run_time(image->run, record->time),
                                         actions[record->action], phase_name(image, record->period) });
    return true;
}

enum phase_state periods_state(const struct process_image *image, uint32_t period)
{
    static const struct ledger_period start;
    const struct ledger_period *known = period ? &image->periods.items[period - 1] : &start;
    /* A process that has not allocated since an order has not noticed it. */
    const struct ledger_header *header = image->view.header;
    if (known->resets != image->resets || (header && header->orders.resets != header->orders.resets_obeyed))
        return PHASE_BEFORE_RESET;
    return known->paused ? PHASE_PAUSED : PHASE_COUNTED;
}

uint32_t periods_phase(const struct process_image *image, uint32_t period)
{
    enum phase_state state = periods_state(image, period);
    if (state == PHASE_COUNTED && (!period || !*image->periods.items[period - 1].phase))
        return 0;
    struct map *ids = &image->run->phase_ids;
    uint32_t next = (uint32_t)ids->count + 1;
    uint64_t *id = map_slot(ids, hash_text(state, phase_name(image, period)));
    if (!*id) {
        *id = next;
        RECORDING_ADD(image->run->recording,
                      &(struct phase_record){ next, phase_name(image, period), state });
    }
    return (uint32_t)*id;
}

void periods_give_order(struct process_image *image, enum ledger_action action, const char *phase)
{
    struct ledger_orders *orders = &image->view.header->orders;
    if (action == ACTION_MARK) {
        snprintf(orders->phases[(orders->marks + 1) % 2], LEDGER_PHASE_SIZE, "%.*s", LEDGER_PHASE_SIZE - 1,
                 phase);
        orders->mark_time = ledger_now();
        orders->marks++;
    } else if (action == ACTION_RESET) {
        orders->reset_time = ledger_now();
        orders->resets++;
    } else {
        orders->paused = action == ACTION_PAUSE;
        orders->switch_time = ledger_now();
        orders->switches++;
    }
    orders->pending++;
}

void periods_open_if_due(struct process_image *image, uint64_t now)
{
    struct ledger_orders *orders = &image->view.header->orders;
    if (image->run->config->after && now >= image->run->config->after && orders->awaits_opening &&
        !orders->pending)
        orders->pending++;
}
