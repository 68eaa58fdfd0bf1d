#include "supervisor/inject/confinement.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/scoped.h"
#include "launch/filter.h"
#include "supervisor/inject/host.h"

static int open_namespace(int tid, const char *kind)
{
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/ns/%s", tid, kind);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static bool shares_namespace(int tid, const char *kind)
{
    SCOPED(close_descriptor) int theirs = open_namespace(tid, kind);
    SCOPED(close_descriptor) int ours = open_namespace(getpid(), kind);
    struct stat first;
    struct stat second;
    return fstat(theirs, &first) != 0 || fstat(ours, &second) != 0 || first.st_ino == second.st_ino;
}

/* Lines of "INSIDE OUTSIDE COUNT"; an id without one appears as the overflow id. */
static uint32_t user_seen_from(int tid)
{
    SCOPED(drop_text) struct text map = host_read_file(tid, "uid_map");
    for (char *at = map.bytes; at && at[strspn(at, " \n")];) {
        unsigned long inside = strtoul(at, &at, 10);
        unsigned long outside = strtoul(at, &at, 10);
        if (geteuid() - outside < strtoul(at, &at, 10))
            return (uint32_t)(inside + geteuid() - outside);
    }
    enum { OVERFLOW_USER = 65534 };
    return OVERFLOW_USER;
}

/* In a child, since there is no way back from a user namespace. Whoever has made one is privileged in it. */
_Noreturn static void listen_inside(int tid, uint64_t address, int parent)
{
    int network = open_namespace(tid, "net");
    bool has_entered =
        setns(network, CLONE_NEWNET) == 0 ||
        (setns(open_namespace(tid, "user"), CLONE_NEWUSER) == 0 && setns(network, CLONE_NEWNET) == 0);
    int socket = has_entered ? channel_listen(address, CHANNEL_ABSTRACT) : -1;
    _exit(socket < 0 || !channel_send(parent, "", 1, &socket, 1));
}

struct error *confinement_reach_in(const struct tracee *tracee, struct listener *listener,
                                   struct session *session)
{
    int tid = tracee->living_tid;
    if (!shares_namespace(tid, "user"))
        session->user = user_seen_from(tid);
    if (shares_namespace(tid, "net"))
        return NULL;
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return error_errno(errno, "cannot make a socket");
    int child = fork();
    if (child == 0)
        listen_inside(tid, session->address, pair[1]);
    close(pair[1]);
    int descriptors[CHANNEL_DESCRIPTOR_LIMIT];
    channel_receive(pair[0], &(char){ 0 }, 1, descriptors, NULL);
    close(pair[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    /* Without that, it may still share our /tmp. */
    if (descriptors[0] < 0 && !shares_namespace(tid, "mnt"))
        return error_new(
            "it is in a container, whose network namespace only root or CAP_SYS_ADMIN can enter");
    if (descriptors[0] >= 0)
        listener_replace_twin(listener, descriptors[0]);
    return NULL;
}

/* Only a privileged tracer that has no filter itself can read them. */
static struct error *check_filters_of(int tid)
{
    enum { GET_FILTER = 0x420c };
    static struct sock_filter steps[BPF_MAXINSNS];
    for (long index = 0;; index++) {
        long count = syscall(SYS_ptrace, GET_FILTER, tid, index, steps);
        struct sock_fprog filter = { (unsigned short)count, steps };
        if (count < 0 && index)
            return NULL;
        /* Such as the two of us have in one container. */
        if (count < 0 && tracee_status_number(getpid(), "Seccomp", 10) &&
            tracee_status_number(tid, "Seccomp_filters", 10) ==
                tracee_status_number(getpid(), "Seccomp_filters", 10))
            return NULL;
        if (count < 0)
            return error_new(
                "it has a seccomp filter that might kill it, and only root on the host can read that");
        if (filter_kills_runtime(&filter) || filter_kills_for(&filter, SYS_ppoll, 0) ||
            filter_kills_for(&filter, SYS_rt_sigtimedwait, 0))
            return error_new("its seccomp filter would kill it for memloupe's system calls");
    }
}

struct error *confinement_check_filters(const struct tracee *tracee)
{
    struct error *error = NULL;
    VECTOR_EACH (thread, &tracee->threads) {
        int mode = error ? 0 : (int)tracee_status_number(thread->tid, "Seccomp", 10);
        if (mode == SECCOMP_MODE_STRICT)
            error = error_new("it is in seccomp's strict mode");
        else if (mode)
            error = check_filters_of(thread->tid);
    }
    return error;
}
