#include "cli/console.h"

#include "base/scoped.h"
#include "cli/options.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/ioctl.h>

enum { DEFAULT_WIDTH = 100, LEAST_WIDTH = 40 };

struct printer console_printer(FILE *file)
{
    static char folder[PATH_MAX];
    struct printer printer = { .file = file,
                               .width = DEFAULT_WIDTH,
                               .folder = getcwd(folder, sizeof folder) };
    struct winsize size;
    if (ioctl(fileno(file), TIOCGWINSZ, &size) != 0)
        return printer;
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    printer.colour = !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
    if (size.ws_col >= LEAST_WIDTH && size.ws_col < DEFAULT_WIDTH)
        printer.width = size.ws_col;
    return printer;
}

int console_fail(struct error *error, int status)
{
    fflush(stdout);
    SCOPED(drop_printer) struct printer printer = console_printer(stderr);
    print(&printer, STYLE_BAD, "memloupe:");
    print_line(&printer, STYLE_PLAIN, " %s", error_message(error));
    error_free(error);
    return status;
}

int console_finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    return console_fail(error_errno(errno, "cannot write the output"), EXIT_USAGE);
}

void console_survive_failed_writes(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

int exit_status_of_exec(int number)
{
    return number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
