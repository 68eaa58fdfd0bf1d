#include "supervisor/relay.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/scoped.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* It ends with the channel, and so with us. */
_Noreturn static void be_witness(int channel)
{
    /* Under our own name, `pkill memloupe` would look like a signal to the group. */
    prctl(PR_SET_NAME, "signal-witness");
    for (int number; read(channel, &number, sizeof number) == sizeof number;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        bool had_it = sigtimedwait(&wanted, NULL, &(struct timespec){ 0 }) == number;
        send(channel, &had_it, sizeof had_it, MSG_NOSIGNAL);
    }
    _exit(0);
}

static void start_witness(struct relay *relay)
{
    int channel[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) != 0)
        return;
    relay->witness = fork();
    if (relay->witness == 0) {
        close(channel[0]);
        be_witness(channel[1]);
    }
    close(channel[1]);
    relay->witness_channel = channel[0];
    setsockopt(channel[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = 1 }, sizeof(struct timeval));
}

struct error *relay_open(struct relay *relay)
{
    static const int relayed[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGABRT,  SIGUSR1, SIGUSR2, SIGPIPE,  SIGALRM,
                                   SIGTERM, SIGCHLD, SIGXFSZ, SIGWINCH, SIGPWR,  SIGPROF, SIGVTALRM };
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(relayed); i++)
        sigaddset(&set, relayed[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&set, number);
    *relay = (struct relay){ .witness = -1, .witness_channel = -1 };
    sigprocmask(SIG_BLOCK, &set, &relay->callers_mask);
    /* If it were ignored, the kernel would discard the program's status. */
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &relay->callers_child_action);
    relay->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (relay->signals < 0) {
        relay_restore(relay);
        return error_errno(errno, "cannot watch for signals");
    }
    start_witness(relay);
    return NULL;
}

void relay_restore(const struct relay *relay)
{
    sigaction(SIGCHLD, &relay->callers_child_action, NULL);
    sigprocmask(SIG_SETMASK, &relay->callers_mask, NULL);
}

void relay_close(struct relay *relay)
{
    relay_pass_on(relay, 0);
    if (relay->witness > 0) {
        kill(relay->witness, SIGKILL);
        waitpid(relay->witness, NULL, 0);
    }
    close_descriptor(&relay->witness_channel);
    close_descriptor(&relay->signals);
    /* The mask stays, so that an impatient second Ctrl-C cannot cost the recording that is about to be saved.
     */
    sigaction(SIGCHLD, &relay->callers_child_action, NULL);
}

/* The kernel signals a group's newest members first, so the witness has it before we do. */
static bool went_to_group(const struct relay *relay, int number)
{
    bool had_it = false;
    return send(relay->witness_channel, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           recv(relay->witness_channel, &had_it, sizeof had_it, 0) == sizeof had_it && had_it;
}

static void pass_on(const struct relay *relay, const struct signalfd_siginfo *info, int program)
{
    int number = (int)info->ssi_signo;
    bool is_from_program = (int)info->ssi_pid == program;
    if (went_to_group(relay, number) &&
        (getpgid(program) == getpgrp() || info->ssi_code == SI_KERNEL || is_from_program))
        return;
    /* The program meant its parent, which without us is ours. */
    int target = is_from_program ? getppid() : program;
    if (info->ssi_code == SI_QUEUE)
        sigqueue(target, number, (union sigval){ .sival_ptr = (void *)info->ssi_ptr });
    else if (target > 1)
        kill(target, number);
}

bool relay_pass_on(struct relay *relay, int program)
{
    bool finish = false;
    struct signalfd_siginfo info;
    while (read(relay->signals, &info, sizeof info) == sizeof info) {
        int number = (int)info.ssi_signo;
        if (number == SIGCHLD || (int)info.ssi_pid == getpid())
            continue;
        if (program)
            pass_on(relay, &info, program);
        else
            finish |= number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
    }
    return finish;
}
