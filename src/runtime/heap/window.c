#include "runtime/heap/window.h"

#include "ledger/message.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/heap/peak.h"

#include <string.h>

enum { PERIOD_LIMIT = 4096, PERIOD_SLOTS = 2 * PERIOD_LIMIT, MARK_LIMIT = 10000 };

struct known_period {
    uint64_t key;
    uint32_t id;
};

struct window window;

static char phase[LEDGER_PHASE_SIZE];
static bool paused_on_request;
static bool awaits_opening;

static struct history {
    struct known_period *known; /* Since the last reset. */
    uint32_t known_count;
    uint32_t period_count;
    uint32_t mark_count;
    uint32_t switches_obeyed, marks_obeyed, resets_obeyed;
} history;

static uint32_t log_period(void)
{
    struct ledger_period *record = ledger_begin(sizeof *record);
    if (!record)
        return 0;
    record->id = ++history.period_count;
    record->resets = window.resets;
    record->paused = window.paused;
    memcpy(record->phase, phase, sizeof phase);
    ledger_commit(record, RECORD_PERIOD);
    return history.period_count;
}

static struct known_period *probe(void)
{
    uint64_t key = hash_of_text(window.paused, phase) | 1;
    size_t index = key >> 1;
    while (history.known[index % PERIOD_SLOTS].key && history.known[index % PERIOD_SLOTS].key != key)
        index++;
    struct known_period *known = &history.known[index % PERIOD_SLOTS];
    if (!known->key && history.known_count < PERIOD_LIMIT + 2) {
        known->key = key;
        history.known_count++;
    }
    return known;
}

/* A program that goes round a few phases gets the same rows each time. */
static uint32_t find_period(void)
{
    if (!history.known && !(history.known = pages_take(PERIOD_SLOTS * sizeof *history.known))) {
        runtime_stop(TROUBLE_NO_MEMORY);
        return 0;
    }
    bool is_full = history.known_count >= PERIOD_LIMIT;
    uint32_t count = history.known_count;
    struct known_period *known = probe();
    if (!known->id && is_full) {
        *known = (struct known_period){ 0 };
        history.known_count = count;
        memcpy(phase, "(too many phases)", sizeof "(too many phases)");
        known = probe();
    }
    if (!known->id)
        known->id = log_period();
    return known->id;
}

static void enter_period(void)
{
    window.paused = paused_on_request || awaits_opening;
    ledger.header->orders.awaits_opening = awaits_opening;
    window.period = find_period();
    gate_advance();
}

static void reset(void)
{
    window.resets++;
    window.first_context = ledger.first_context + (uint32_t)(ledger.header->used / sizeof(struct ledger_row));
    pages_give(history.known, PERIOD_SLOTS * sizeof *history.known);
    history.known = NULL;
    history.known_count = 0;
    peak_restart();
}

static void apply(enum ledger_action action, const char *name, uint64_t time)
{
    if (action == ACTION_MARK) {
        memset(phase, 0, sizeof phase);
        memcpy(phase, name, strnlen(name, sizeof phase - 1));
    } else if (action == ACTION_RESET) {
        reset();
    } else {
        paused_on_request = action == ACTION_PAUSE;
    }
    enter_period();
    struct ledger_mark *record = history.mark_count < MARK_LIMIT ? ledger_begin(sizeof *record) : NULL;
    if (!record)
        return;
    history.mark_count++;
    record->time = time;
    record->action = action;
    record->period = window.period;
    ledger_commit(record, RECORD_MARK);
}

static bool has_changed(uint32_t *obeyed, uint32_t ordered)
{
    bool changed = *obeyed != ordered;
    *obeyed = ordered;
    return changed;
}

void window_obey(void)
{
    KEEP_ERRNO;
    LOCK_TABLES;
    struct ledger_orders *orders = &ledger.header->orders;
    uint32_t pending = orders->pending;
    if (awaits_opening && ledger_now() >= session.opening) {
        awaits_opening = false;
        enter_period();
    }
    if (has_changed(&history.resets_obeyed, orders->resets))
        apply(ACTION_RESET, NULL, orders->reset_time);
    orders->resets_obeyed = history.resets_obeyed;
    if (has_changed(&history.marks_obeyed, orders->marks))
        apply(ACTION_MARK, orders->phases[history.marks_obeyed % 2], orders->mark_time);
    if (has_changed(&history.switches_obeyed, orders->switches))
        apply(orders->paused ? ACTION_PAUSE : ACTION_RESUME, NULL, orders->switch_time);
    /* Last, so that no other thread allocates past an order; and not if another has come meanwhile. */
    atomic_compare_exchange_strong(&orders->pending, &pending, 0);
}

void window_change(enum ledger_action action, const char *name)
{
    KEEP_ERRNO;
    LOCK_TABLES;
    window_obey();
    apply(action, name, ledger_now());
}

void window_start(void)
{
    history = (struct history){ 0 };
    window = (struct window){ .first_context = ledger.first_context };
    awaits_opening = session.opening && ledger_now() < session.opening;
    if (awaits_opening || paused_on_request || *phase)
        enter_period();
}
