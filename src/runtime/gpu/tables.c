#include "runtime/gpu/tables.h"

#include "runtime/core/lock.h"
#include "runtime/core/quick_lock.h"
#include "runtime/gpu/contexts.h"
#include "runtime/gpu/objects.h"
#include "runtime/gpu/pending.h"
#include "runtime/gpu/timing.h"
#include "runtime/gpu/vendor.h"

static struct quick_lock lock;

bool gpu_lock(void)
{
    return quick_lock_take(&lock);
}

void gpu_unlock_at_exit(const bool *taken)
{
    if (*taken)
        quick_lock_release(&lock);
}

void gpu_tables_reset(void)
{
    if (session_has(SESSION_VENDOR))
        vendor_claim_process();
    if (!vendor_is_present)
        return;
    lock.holder = 0;
    objects_reset();
    contexts_reset();
    timing_reset();
    pending_reset();
}
