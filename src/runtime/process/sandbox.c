#include "runtime/process/sandbox.h"

#include "launch/filter.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/heat/sampler.h"
#include "runtime/modes/guard_area.h"
#include "runtime/process/fault_mask.h"
#include "runtime/process/high_water.h"
#include "runtime/process/signals.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Whether the filter answers any call of the runtime's with a signal. */
static bool is_fatal(const struct sock_fprog *filter)
{
    /* The kernel will refuse it; libseccomp tests for features that way. */
    if (!address_is_readable((uintptr_t)filter) || !filter->len ||
        !address_is_readable((uintptr_t)filter->filter) ||
        !address_is_readable((uintptr_t)&filter->filter[filter->len - 1]))
        return false;
    if (filter_kills_runtime(filter))
        return true;
    /* But for the advice that guards pages, which is newer than most filters. */
    bool has_markers = !guard_area_splits_for(page_size);
    return has_markers && (filter_kills_for(filter, SYS_madvise, INSTALL_MARKERS) ||
                           filter_kills_for(filter, SYS_madvise, REMOVE_MARKERS));
}

/* Ends tracking, and takes away all of the runtime that would make system calls later. */
static void withdraw(void)
{
    runtime_stop(TROUBLE_SANDBOXED);
    session.libraries.length = 0;
    {
        LOCK_TABLES;
        sampler_stop();
        signals_withdraw();
        runtime_fall_silent();
    }
    /* The lock would put the mask back. */
    fault_mask_give_up();
}

COLD static void before_seccomp(bool is_strict, long filter)
{
    KEEP_ERRNO;
    if (!runtime_owns_ledger())
        return;
    high_water_before_seccomp();
    if (is_strict || is_fatal((const struct sock_fprog *)filter))
        withdraw();
}

void sandbox_before_call(long number, long a, long b, long c)
{
    /* Strict mode with flags is invalid, and is how libseccomp learns that the call exists. */
    bool is_strict = (int)a == SECCOMP_SET_MODE_STRICT && !(int)b;
    if (unlikely(number == SYS_seccomp) && (is_strict || (int)a == SECCOMP_SET_MODE_FILTER))
        before_seccomp(is_strict, c);
    else if (unlikely(number == SYS_prctl && (int)a == PR_SET_SECCOMP))
        before_seccomp(b == SECCOMP_MODE_STRICT, c);
}
