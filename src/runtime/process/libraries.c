#include "runtime/process/libraries.h"

#include "launch/kernel.h"
#include "launch/text.h"
#include "runtime/core/journal.h"
#include "runtime/core/runtime.h"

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
    if (!has_file || object->l_ld == _DYNAMIC || (shares_files && is_installed(path)) || !journal_is_open())
        return;
    int file = kernel_open(path, O_RDONLY | O_NONBLOCK);
    if (file >= 0)
        journal_send_library(file, object->l_addr);
    kernel_close(file);
}

void libraries_offer_all(void)
{
    bool shares_files = session_file_view() == session.file_view;
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        offer(object, shares_files);
}

void libraries_offer(const struct link_map *object)
{
    offer(object, session_file_view() == session.file_view);
}
