/* Apart from start.c, so that memloupe-inject does not link the whole supervisor. */
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/scoped.h"
#include "base/text.h"
#include "supervisor/supervisor.h"

struct error *supervisor_find_library(const char *name, char **path)
{
    SCOPED(drop_memory) char *folder = realpath("/proc/self/exe", NULL);
    if (!folder)
        return error_new("cannot find memloupe's own folder, since /proc is not mounted");
    *strrchr(folder, '/') = '\0';
    bool is_beside = text_ends_with(folder, "/lib/memloupe");
    SCOPED(drop_memory)
    char *wanted = xasprintf("%s/%s%s", folder, is_beside ? "" : "../lib/memloupe/", name);
    *path = realpath(wanted, NULL);
    return *path ? NULL : error_new("cannot find %s: %s", wanted, strerror(errno));
}
