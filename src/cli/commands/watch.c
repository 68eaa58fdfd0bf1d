#include "base/scoped.h"
#include "cli/console.h"
#include "cli/options.h"
#include "supervisor/supervisor.h"

#include <errno.h>

/* The screen is a program of its own, cli/watch/, so that no other command waits for ncurses to load. */
int command_watch(const struct options *options)
{
    SCOPED(drop_memory) char *path = NULL;
    struct error *error = supervisor_find_library("memloupe-watch", &path);
    if (!error) {
        execl(path, path, options->operands.items[0], (char *)NULL);
        error = error_errno(errno, "cannot run %s", path);
    }
    return console_fail(error, EXIT_USAGE);
}
