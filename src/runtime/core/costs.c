#include "runtime/core/costs.h"

#include "ledger/message.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"

void costs_add_memory(size_t size)
{
    ledger.header->costs.resident += size;
}

uint64_t costs_memory(void)
{
    return ledger.header->costs.resident + ledger.header->used + pages_in_large_tables();
}

void costs_add_thread(void)
{
    if (session_has(SESSION_KEPT))
        ledger.header->costs.scan_time += ledger_clock(CLOCK_THREAD_CPUTIME_ID);
}

void costs_begin_scan(void)
{
    if (session_has(SESSION_KEPT))
        ledger.header->costs.scanning_since = ledger_clock(CLOCK_PROCESS_CPUTIME_ID);
}

void costs_end_scan(void)
{
    if (!session_has(SESSION_KEPT))
        return;
    struct ledger_costs *costs = &ledger.header->costs;
    uint64_t spent = ledger_clock(CLOCK_PROCESS_CPUTIME_ID) - costs->scanning_since;
    /* In this order the keeper may for a moment deduct the scan twice, but never charge it. */
    costs->scan_time += spent;
    costs->scanning_since = 0;
}
