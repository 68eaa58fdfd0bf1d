#include "runtime/gpu/loading.h"

#include "runtime/gpu/drivers.h"
#include "runtime/gpu/vendor.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/loads.h"

static void notice_load(const struct load *load)
{
    if (load->namespace)
        return;
    vendor_notice_library(load->object, load->stack);
    drivers_notice_library(load->object, false);
}

static void notice_unload(uintptr_t object)
{
    if (!vendor_is_present)
        return;
    vendor_forget_library(object);
    drivers_forget_library(object);
}

void gpu_start(void)
{
    if (session_has(SESSION_VENDOR))
        vendor_claim_process();
    for (const struct link_map *object = linking_program(); object; object = object->l_next) {
        vendor_notice_library(object, NULL);
        drivers_notice_library(object, true);
    }
    loads_add_listener((struct load_listener){ notice_load, notice_unload });
}
