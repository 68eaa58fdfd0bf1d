#include "cli/progress.h"

#include "base/map.h"
#include "base/scoped.h"
#include "cli/console.h"

#include <inttypes.h>

enum { SECOND = 1000000000, MAX_NAMED_PROCESSES = 3 };

void progress_clear(struct progress *progress)
{
    if (progress->line_open)
        fputs("\r\033[K", stderr);
    progress->line_open = false;
}

void progress_waiting(void *progress, const struct waiting_process *processes, size_t count)
{
    progress_clear(progress);
    SCOPED(drop_printer) struct printer printer = console_printer(stderr);
    print(&printer, STYLE_PLAIN, "memloupe: the program has ended; waiting for");
    for (size_t i = 0; i < count && i < MAX_NAMED_PROCESSES; i++)
        print(&printer, STYLE_PLAIN, "%s %s (pid %d)", i ? "," : "", processes[i].name.text,
              processes[i].pid);
    if (count > MAX_NAMED_PROCESSES)
        print(&printer, STYLE_PLAIN, " and %zu more", count - MAX_NAMED_PROCESSES);
    print_line(&printer, STYLE_PLAIN, ". Press Ctrl-C to finish the recording now.");
}

void progress_update(void *context, const char *activity, uint64_t elapsed)
{
    struct progress *progress = context;
    if (elapsed < SECOND)
        return;
    /* A terminal gets a running clock; a log gets each activity once. */
    bool terminal = isatty(STDERR_FILENO);
    uint64_t shown = hash_text(terminal ? elapsed / SECOND : 0, activity);
    if (shown == progress->shown)
        return;
    progress_clear(progress);
    if (terminal)
        fprintf(stderr, "memloupe: %s... %" PRIu64 " s", activity, elapsed / SECOND);
    else
        fprintf(stderr, "memloupe: %s...\n", activity);
    *progress = (struct progress){ .line_open = terminal, .shown = shown };
}
