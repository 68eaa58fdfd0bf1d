#include "cli/watch/snapshot.h"

#include "base/scoped.h"
#include "cli/options.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

_Noreturn static void take_snapshot(int pid, int output)
{
    /* The handlers of ncurses are for the parent's screen. */
    static const int signals[] = { SIGINT, SIGTERM, SIGTSTP, SIGWINCH };
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        signal(signals[i], SIG_DFL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    const char *operands[] = { xasprintf("%d", pid), "snapshot" };
    _exit(command_ctl(&(struct options){ .operands = { operands, COUNT_OF(operands), 0 } }));
}

char *snapshot_begin(struct snapshot *snapshot, int pid)
{
    int ends[2];
    if (snapshot->child)
        return NULL;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return xasprintf("No snapshot: %s", strerror(errno));
    SCOPED(close_descriptor) int writing_end = ends[1];
    int child = fork();
    if (child == 0)
        take_snapshot(pid, writing_end);
    if (child < 0) {
        char *failure = xasprintf("No snapshot: %s", strerror(errno));
        close(ends[0]);
        return failure;
    }
    *snapshot = (struct snapshot){ .child = child, .output = ends[0] };
    return xstrdup("Taking a snapshot, which stops the program's threads for a moment...");
}

char *snapshot_advance(struct snapshot *snapshot)
{
    char bytes[512];
    ssize_t count = TEMP_FAILURE_RETRY(read(snapshot->output, bytes, sizeof bytes));
    if (count > 0) {
        text_add_bytes(&snapshot->printed, bytes, (size_t)count);
        return NULL;
    }
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(snapshot->child, &status, 0));
    close(snapshot->output);
    const char *printed = text_string(&snapshot->printed);
    char *outcome =
        xasprintf("%s %.*s", status ? "No snapshot:" : "Wrote", (int)strcspn(printed, "\n"), printed);
    drop_text(&snapshot->printed);
    *snapshot = (struct snapshot){ 0 };
    return outcome;
}
