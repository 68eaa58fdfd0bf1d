#include "runtime/heat/exact.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/heat/locate.h"
#include "runtime/heat/sampler.h"
#include "runtime/loader/modules.h"
#include "runtime/unwind/cfi.h"

/* Every event is reported at first, then every second, and so on. */
enum {
    STALLS_PER_DOUBLING = 1 << 14,
    OTHERS_PER_DOUBLING = 1 << 12,
    FIRST_ACCESS_WEIGHT = 256,
    MOST_DOUBLINGS = 40
};

static struct exact_link connection;
static struct exact_totals *totals;
static _Atomic uint64_t reports[EXACT_EVENTS];

static bool is_open(void)
{
    return runtime_is_tracking() && totals;
}

static size_t find_function(uintptr_t address, uintptr_t *start)
{
    const struct module *module = is_open() ? module_at(address) : NULL;
    struct cfi_row row;
    if (!module || !module->unwind_table || !cfi_find(module->unwind_table, address, &row))
        return 0;
    *start = row.function;
    return row.function_size;
}

static void add_totals(const uint64_t *counts)
{
    for (size_t i = 0; is_open() && i < TOTAL_COUNT; i++)
        if (counts[i])
            totals->counts[i] += counts[i];
}

static uint64_t report(enum exact_event event, uintptr_t address, uint64_t weight)
{
    KEEP_ERRNO;
    if (weight && is_open())
        heat_log_touch(event, totals->counts[TOTAL_CYCLES], address, weight);
    uint64_t doublings =
        reports[event]++ / (event >= EXACT_STALL ? STALLS_PER_DOUBLING : OTHERS_PER_DOUBLING);
    return (uint64_t)(event == EXACT_ACCESS ? FIRST_ACCESS_WEIGHT : 1) << lesser(doublings, MOST_DOUBLINGS);
}

static void log_totals(void)
{
    uint32_t row = ledger_add_rows(1);
    struct ledger_exact *record = row ? ledger_begin(sizeof *record) : NULL;
    totals = record ? (struct exact_totals *)ledger_row_at(row) : NULL;
    if (!record)
        return;
    record->first_row = row;
    ledger_commit(record, RECORD_EXACT);
}

const struct exact_link *exact_connect(void)
{
    _Static_assert(sizeof *totals <= sizeof(struct ledger_row), "the totals take one row");
    if (!runtime_is_tracking() || !heat_settings.period)
        return NULL;
    LOCK_TABLES;
    if (!connection.report) {
        sampler_stop();
        connection = (struct exact_link){ heat_settings.cache, pages_take, pages_give,
                                          find_function,       add_totals, report };
        log_totals();
    }
    return &connection;
}

void exact_restart(void)
{
    for (size_t event = 0; event < EXACT_EVENTS; event++)
        reports[event] = 0;
    if (connection.report)
        log_totals();
}
