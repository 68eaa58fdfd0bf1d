#include "runtime/core/state.h"

#include "freestanding/kernel.h"
#include "runtime/core/debug.h"
#include "runtime/core/ledger_writer.h"

struct gate gate;
struct session session;
struct policy policy;

static _Atomic bool withdrawn;

void runtime_stop(enum ledger_trouble trouble)
{
    if (atomic_exchange(&gate.generation, GATE_CLOSED) == GATE_CLOSED)
        return;
    ledger.header->tracking_trouble = trouble;
    DEBUG_LOG("tracking stops, for enum ledger_trouble %d", (int)trouble);
}

void runtime_fall_silent(void)
{
    ledger_close();
    debug_stop();
    withdrawn = true;
}

bool runtime_has_withdrawn(void)
{
    return withdrawn;
}

bool runtime_owns_ledger(void)
{
    runtime_is_tracking();
    return ledger_is_open() && kernel_pid() == ledger.pid;
}
