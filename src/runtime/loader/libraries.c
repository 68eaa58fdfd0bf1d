#include "runtime/loader/libraries.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/state.h"
#include "runtime/loader/loads.h"

/* Installed libraries stay where they are, and most programs have no others. */
static bool is_installed(const char *path)
{
    return text_starts_with(path, "/usr/lib") || text_starts_with(path, "/lib");
}

static void offer(const struct link_map *object, bool shares_files)
{
    const char *path = object->l_name;
    /* The vDSO has a name and no file; the executable has no name, and goes with the ledger. */
    bool has_file = *path && !text_starts_with(path, "linux-vdso.so");
    if (!has_file || object->l_ld == _DYNAMIC || (shares_files && is_installed(path)) || !ledger_is_open())
        return;
    int file = kernel_open(path, O_RDONLY | O_NONBLOCK);
    if (file >= 0)
        ledger_send_library(file, object->l_addr);
    kernel_close(file);
}

static void offer_loaded(const struct load *load)
{
    offer(load->object, session_file_view() == session.file_view);
}

void libraries_start(void)
{
    bool shares_files = session_file_view() == session.file_view;
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        offer(object, shares_files);
    loads_add_listener((struct load_listener){ .loaded = offer_loaded });
}
