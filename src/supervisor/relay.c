#include "supervisor/relay.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/scoped.h"
#include "supervisor/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

static void set_blocked(int number, bool is_blocked)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(is_blocked ? SIG_BLOCK : SIG_UNBLOCK, &only, NULL);
}

struct error *relay_open(struct relay *relay)
{
    static const int relayed[] = { SIGHUP,    SIGINT,  SIGQUIT, SIGABRT, SIGUSR1,  SIGUSR2, SIGPIPE,
                                   SIGALRM,   SIGTERM, SIGCHLD, SIGXFSZ, SIGWINCH, SIGPWR,  SIGPROF,
                                   SIGVTALRM, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT };
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(relayed); i++)
        sigaddset(&set, relayed[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&set, number);
    *relay = (struct relay){ 0 };
    sigprocmask(SIG_BLOCK, &set, &relay->callers_mask);
    /* If it were ignored, the kernel would discard the program's status. */
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &relay->callers_child_action);
    relay->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (relay->signals < 0) {
        relay_restore(relay);
        return error_errno(errno, "cannot watch for signals");
    }
    witness_start(&relay->witness);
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
    witness_dismiss(&relay->witness);
    close_descriptor(&relay->signals);
    /* The rest of the mask stays, so that an impatient second Ctrl-C cannot cost the recording that is about
     * to be saved. */
    if (!sigismember(&relay->callers_mask, SIGTSTP))
        set_blocked(SIGTSTP, false);
    sigaction(SIGCHLD, &relay->callers_child_action, NULL);
}

/* Unlike SIGSTOP, the other stop signals tell the shell why, and do nothing if there is no shell. */
static void stop_by(int number)
{
    struct sigaction before;
    bool has_action = sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &before) == 0;
    kill(getpid(), number);
    set_blocked(number, false);
    set_blocked(number, true);
    if (has_action)
        sigaction(number, &before, NULL);
}

static int open_terminal(void)
{
    return open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
}

void relay_stop_with(struct relay *relay, int program, int number, const struct listener *listener)
{
    SCOPED(close_descriptor) int terminal = open_terminal();
    relay->program_had_terminal |= program == tcgetpgrp(terminal);
    witness_stand_in(&relay->witness, program, listener);
    stop_by(number);
    witness_stand_down(&relay->witness);
}

/* A program that made a group of its own, as shells do, would alone have led the job's group. */
static void continue_program(struct relay *relay, int program, bool whole_group)
{
    SCOPED(close_descriptor) int terminal = relay->program_had_terminal ? open_terminal() : -1;
    if (tcgetpgrp(terminal) == getpgrp() && tcsetpgrp(terminal, program) == 0)
        relay->program_had_terminal = false;
    kill(whole_group && getpgid(program) == program ? -program : program, SIGCONT);
}

/* A stop signal discards a pending SIGCONT and the other way round. The witness has then lost its copy, and
 * the later signal is the one that counts. */
static bool is_overtaken(int number)
{
    sigset_t pending;
    sigpending(&pending);
    if (number == SIGCONT)
        return sigismember(&pending, SIGTSTP) || sigismember(&pending, SIGTTIN) ||
               sigismember(&pending, SIGTTOU);
    return (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) && sigismember(&pending, SIGCONT);
}

static void pass_on(struct relay *relay, const struct signalfd_siginfo *info, int program)
{
    int number = (int)info->ssi_signo;
    /* The scratch file has reached the limit on a file's size. */
    if (number == SIGXFSZ && (int)info->ssi_pid == getpid())
        return;
    bool is_from_program = (int)info->ssi_pid == program;
    bool went_to_group = witness_had_signal(&relay->witness, number);
    bool reached_program =
        went_to_group && (getpgid(program) == getpgrp() || info->ssi_code == SI_KERNEL || is_from_program);
    if (reached_program || is_overtaken(number))
        return;
    if (number == SIGCONT && !is_from_program) {
        continue_program(relay, program, went_to_group);
        return;
    }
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
        if (number == SIGCHLD || (int)info.ssi_pid == getpid() || (int)info.ssi_pid == relay->witness.pid)
            continue;
        if (program)
            pass_on(relay, &info, program);
        else if (number == SIGTSTP && relay->program_is_gone)
            stop_by(number);
        else
            finish |= number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
    }
    relay->program_is_gone = !program;
    return finish;
}

/* The program has dumped its own core, which ours would replace. */
int supervisor_die_of(int number)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number; /* The first process of a container cannot be killed. */
}
