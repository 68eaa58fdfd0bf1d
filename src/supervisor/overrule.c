#include "supervisor/overrule.h"

#include "base/error.h"
#include "supervisor/descriptors.h"
#include "supervisor/relay.h"
#include "supervisor/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static int await_end(struct relay *relay, int child, const struct listener *listener)
{
    enum { PAUSE_MILLISECONDS = 100 };
    for (int status = 0;;) {
        poll(&(struct pollfd){ .fd = relay->signals, .events = POLLIN }, 1, PAUSE_MILLISECONDS);
        relay_pass_on(relay, child);
        if (waitpid(child, &status, WNOHANG | WUNTRACED) == 0)
            continue;
        if (!WIFSTOPPED(status))
            return status;
        relay_stop_with(relay, child, WSTOPSIG(status), listener);
    }
}

struct error *overrule_exit_status(int status, struct listener *listener, int descriptor)
{
    struct relay relay;
    struct error *error = relay_open(&relay);
    if (error)
        return error;
    int child = fork();
    if (child < 0) {
        error = error_errno(errno, "cannot start a process");
        relay_close(&relay);
        return error;
    }
    if (child == 0) {
        /* Whoever sends SIGKILL to the pid that they started means the program. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        relay_restore(&relay);
        return NULL;
    }
    listener_leave(listener);
    close(descriptor);
    descriptors_drop_inherited(NULL, 0);
    close(STDERR_FILENO);
    int ending = await_end(&relay, child, listener);
    relay_close(&relay);
    _exit(WIFSIGNALED(ending) ? supervisor_die_of(WTERMSIG(ending)) : status);
}
