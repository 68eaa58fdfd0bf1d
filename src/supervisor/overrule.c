#include "supervisor/overrule.h"

#include "base/error.h"
#include "base/scoped.h"
#include "launch/inspect.h"
#include "supervisor/descriptors.h"
#include "supervisor/listener.h"
#include "supervisor/relay.h"
#include "supervisor/supervisor.h"
#include "symbols/endings.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

bool overrule_is_needed(const char *path, char *const *command, struct overrule_needs needs)
{
    if (inspect_program(path, command, environ) != OBSTACLE_NONE)
        return true;
    if (!needs.follows_exec && !needs.needs_scan)
        return false;
    struct unseen_endings endings = endings_of_program(path);
    return (needs.follows_exec && endings.may_exec) || (needs.needs_scan && endings.may_skip_scan);
}

/* As PID 1 or a subreaper we are given orphans too, and nobody else can reap them. */
static int await_end(struct relay *relay, int child)
{
    enum { PAUSE_MILLISECONDS = 100 };
    for (;;) {
        poll(&(struct pollfd){ .fd = relay->signals, .events = POLLIN }, 1, PAUSE_MILLISECONDS);
        relay_pass_on(relay, child);
        for (int status, pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
            if (pid == relay->witness.pid && !WIFSTOPPED(status))
                relay->witness.pid = -1;
            if (pid == child && !WIFSTOPPED(status))
                return status;
            if (pid == child)
                relay_stop_with(relay, child, WSTOPSIG(status), &(struct listener){ 0 });
        }
    }
}

_Noreturn static void be_parent(struct relay *relay, int child, int channel)
{
    descriptors_drop_inherited(NULL, 0);
    close(STDERR_FILENO);
    int ending = await_end(relay, child);
    relay_close(relay);
    unsigned char status = WEXITSTATUS(ending);
    (void)!TEMP_FAILURE_RETRY(read(channel, &status, sizeof status));
    _exit(WIFSIGNALED(ending) ? supervisor_die_of(WTERMSIG(ending)) : status);
}

struct error *overrule_begin(int *channel)
{
    struct relay relay;
    struct error *error = relay_open(&relay);
    if (error)
        return error;
    int ends[2] = { -1, -1 };
    int child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child > 0) {
        close(ends[1]);
        be_parent(&relay, child, ends[0]);
    }
    error = child < 0 ? error_errno(errno, "cannot start a process") : NULL;
    close_descriptor(&ends[0]);
    *channel = ends[1];
    if (error) {
        relay_close(&relay);
        return error;
    }
    /* Whoever sends SIGKILL to the pid that they started means the program. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    relay_restore(&relay);
    return NULL;
}

void overrule_conclude(int *channel, int status)
{
    if (*channel >= 0 && status >= 0)
        (void)!write(*channel, &(unsigned char){ (unsigned char)status }, 1);
    close_descriptor(channel);
    *channel = -1;
}
