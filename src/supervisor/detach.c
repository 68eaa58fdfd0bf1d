#include "supervisor/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int fork_orphan(void)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return -1;
    int child = fork();
    int grandchild = -1;
    if (child == 0) {
        setsid();
        grandchild = fork();
        if (grandchild != 0)
            _exit(write(report[1], &grandchild, sizeof grandchild) < 0);
    }
    close(report[1]);
    if (child > 0) {
        if (TEMP_FAILURE_RETRY(read(report[0], &grandchild, sizeof grandchild)) != sizeof grandchild)
            grandchild = -1;
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    }
    close(report[0]);
    return grandchild;
}

/* Every process in a pid namespace descends from its first. But wait passes over a child that has no signal
 * to announce its end with, unless it is given __WALL or __WCLONE. */
static int fork_unannounced(void)
{
    int child = (int)syscall(SYS_clone, 0L, NULL, NULL, NULL, NULL);
    if (child == 0)
        setsid();
    return child;
}

int detach_copy(void)
{
    if (getpid() == 1)
        return fork_unannounced();
    /* A subreaper stays one through exec, and would adopt the orphan. */
    int is_subreaper = 0;
    if (prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper) == 0 && is_subreaper)
        prctl(PR_SET_CHILD_SUBREAPER, 0L);
    int copy = fork_orphan();
    if (copy != 0 && is_subreaper)
        prctl(PR_SET_CHILD_SUBREAPER, 1L);
    return copy;
}
