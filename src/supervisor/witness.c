#include "supervisor/witness.h"

#include "base/scoped.h"
#include "supervisor/descriptors.h"
#include "supervisor/listener.h"
#include "supervisor/proc.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { STAND_IN_INTERVAL = 20 }; /* In milliseconds. */

/* With neither, it only makes the witness stand down. */
struct request {
    int signal;
    int program;
};

/* One that the supervisor sent does not count. */
static bool take_signal(int number, int supervisor)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, number);
    siginfo_t info;
    return sigtimedwait(&wanted, &info, &(struct timespec){ 0 }) == number && info.si_pid != supervisor;
}

/* The supervisor may not have stopped yet, so the signal is repeated. */
static void stand_in(int channel, int supervisor, int program, const int sockets[LISTENER_SOCKETS])
{
    struct pollfd request = { .fd = channel, .events = POLLIN };
    struct pollfd callers[] = { { .fd = sockets[0], .events = POLLIN },
                                { .fd = sockets[1], .events = POLLIN } };
    while (poll(&request, 1, STAND_IN_INTERVAL) <= 0)
        if (poll(callers, COUNT_OF(callers), 0) > 0 || !proc_is_stopped(program))
            kill(supervisor, SIGCONT);
}

/* It ends with the channel, and so with us. */
_Noreturn static void be_witness(int channel, int supervisor)
{
    /* Under our own name, `pkill memloupe` would look like a signal to the group. */
    prctl(PR_SET_NAME, "signal-witness");
    descriptors_close_all_but(&channel, 1);
    struct request request;
    for (int sockets[LISTENER_SOCKETS]; channel_receive(channel, &request, sizeof request, sockets, NULL);) {
        bool had_it = request.signal && take_signal(request.signal, supervisor);
        send(channel, &had_it, sizeof had_it, MSG_NOSIGNAL);
        if (request.program)
            stand_in(channel, supervisor, request.program, sockets);
        close_descriptor(&sockets[0]);
        close_descriptor(&sockets[1]);
    }
    _exit(0);
}

void witness_start(struct witness *witness)
{
    *witness = (struct witness){ -1, -1 };
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    int supervisor = getpid();
    witness->pid = fork();
    if (witness->pid == 0) {
        close(ends[0]);
        be_witness(ends[1], supervisor);
    }
    close(ends[1]);
    witness->channel = ends[0];
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = 1 }, sizeof(struct timeval));
}

void witness_dismiss(struct witness *witness)
{
    if (witness->pid > 0) {
        kill(witness->pid, SIGKILL);
        waitpid(witness->pid, NULL, 0);
    }
    close_descriptor(&witness->channel);
}

static bool ask(const struct witness *witness, struct request request, const int *sockets, size_t count)
{
    /* SIGSTOP may have come to the group, and SIGCONT to us alone. */
    siginfo_t stop = { 0 };
    if (witness->pid > 0 && waitid(P_PID, (id_t)witness->pid, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid)
        kill(witness->pid, SIGCONT);
    bool had_it = false;
    return channel_send(witness->channel, &request, sizeof request, sockets, count) &&
           TEMP_FAILURE_RETRY(recv(witness->channel, &had_it, sizeof had_it, 0)) == sizeof had_it && had_it;
}

/* The kernel signals a group's newest members first, so the witness has it before we do. */
bool witness_had_signal(const struct witness *witness, int number)
{
    return ask(witness, (struct request){ .signal = number }, NULL, 0);
}

void witness_stand_in(const struct witness *witness, int program, const struct listener *listener)
{
    size_t count = (size_t)(listener_socket(listener, 0) >= 0) + (listener_socket(listener, 1) >= 0);
    /* Our stop will discard any SIGCONT that we have, so the witness must drop its own. */
    ask(witness, (struct request){ .signal = SIGCONT, .program = program }, listener->sockets, count);
}

void witness_stand_down(const struct witness *witness)
{
    ask(witness, (struct request){ 0 }, NULL, 0);
}
