#include "runtime/gpu/loading.h"

#include "runtime/core/lock.h"
#include "runtime/gpu/drivers.h"
#include "runtime/gpu/vendor.h"
#include "runtime/hooks/hooks.h"
#include "runtime/process/libraries.h"

static const struct link_map *_Atomic last_seen;

void loading_start(void)
{
    if (session_has(SESSION_VENDOR))
        vendor_claim_process();
    libraries_offer_all();
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        vendor_notice_library(object, NULL);
        drivers_notice_library(object, true);
        last_seen = object;
    }
}

/* The thread that loads a library passes here before it can unmap it again, so another that happens to look
 * first, while it allocates thread-local storage, is safe. */
void loading_notice_allocation(const struct walker *walker)
{
    if (!last_seen || !last_seen->l_next)
        return;
    KEEP_ERRNO;
    LOCK_TABLES;
    for (const struct link_map *object; (object = last_seen->l_next); last_seen = object) {
        vendor_notice_library(object, walker);
        drivers_notice_library(object, false);
        hooks_notice_library(object);
        libraries_offer(object);
    }
}

void loading_notice_free(uintptr_t block)
{
    hooks_forget_library(block);
    if ((uintptr_t)last_seen != block && !vendor_is_present)
        return;
    LOCK_TABLES;
    if ((uintptr_t)last_seen == block)
        last_seen = last_seen->l_prev;
    vendor_forget_library(block);
    drivers_forget_library(block);
}
