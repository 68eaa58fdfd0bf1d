#include "supervisor/inject/launch.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/files.h"
#include "base/scoped.h"
#include "launch/channel.h"
#include "launch/environment.h"
#include "launch/injector.h"
#include "launch/inspect.h"
#include "ledger/message.h"
#include "supervisor/detach.h"
#include "supervisor/inject/inject.h"
#include "supervisor/inject/remote.h"

struct job {
    int pid;
    enum obstacle obstacle;
    struct session session;
    struct hook_specs hooks;
    struct patch_set *set; /* Of a static program. */
    struct runtime_image image;
};

/* Waits until the supervisor has taken it in, and frees the error. */
static void report_refusal(const struct job *job, struct error *error)
{
    const char *cause = error_message(error);
    SCOPED(close_descriptor) int text = memfd_create("memloupe-refusal", MFD_CLOEXEC);
    SCOPED(close_descriptor) int channel = channel_connect(job->session.address);
    struct message message = { .token = job->session.token,
                               .type = MESSAGE_REFUSAL,
                               .sender = getpid(),
                               .pid = job->pid,
                               .action = job->obstacle };
    if (text >= 0 && channel >= 0 && file_write_fully(text, cause, strlen(cause)) == 0 &&
        channel_send(channel, &message, sizeof message, &text, 1))
        (void)!TEMP_FAILURE_RETRY(read(channel, &(char){ 0 }, 1));
    error_free(error);
}

static bool await_exec(int pid)
{
    for (int status; TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)) == pid && WIFSTOPPED(status);) {
        if (status >> 16 == PTRACE_EVENT_EXEC)
            return true;
        ptrace(PTRACE_CONT, pid, NULL, (long)(status >> 16 ? 0 : WSTOPSIG(status)));
    }
    return false;
}

static void enter_new_program(struct job *job)
{
    SCOPED(tracee_close) struct tracee tracee;
    SCOPED(drop_host) struct host host = { 0 };
    SCOPED(drop_text) struct text vector = host_read_file(job->pid, "auxv");
    struct error *error = tracee_open(job->pid, &tracee);
    if (!error)
        error = remote_run_to_start(&tracee, job->set ? 0 : host_auxiliary_value(&vector, AT_ENTRY));
    if (!error)
        error = host_read(&tracee, &job->hooks, job->set, &host);
    if (!error)
        error = inject_start(&tracee, &job->image, &host, &job->session);
    if (error)
        report_refusal(job, error);
}

/* The first byte from the program says that we may trace it, and ours that we do. */
_Noreturn static void be_tracer(struct job *job, int program)
{
    char byte;
    if (read(program, &byte, 1) != 1)
        _exit(0);
    if (ptrace(PTRACE_SEIZE, job->pid, NULL, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD) != 0)
        report_refusal(job, tracee_explain_refusal(job->pid, errno));
    else if (send(program, &byte, 1, MSG_NOSIGNAL) == 1 && await_exec(job->pid))
        enter_new_program(job);
    _exit(0);
}

/* The program must not find that a child of its own has ended. */
static int start_tracer_unnoticed(void)
{
    sigset_t pending;
    sigpending(&pending);
    int tracer = detach_copy();
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    if (!sigismember(&pending, SIGCHLD))
        sigtimedwait(&child, NULL, &(struct timespec){ 0 });
    return tracer;
}

/* Returns whether a tracer awaits the exec. */
static bool arrange_tracer(struct job *job)
{
    int pair[2] = { -1, -1 };
    int tracer =
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0 ? start_tracer_unnoticed() : -1;
    if (tracer < 0)
        report_refusal(job, error_new("no process could be started to trace it"));
    close_descriptor(&pair[tracer != 0]);
    if (tracer == 0)
        be_tracer(job, pair[1]);
    /* Yama lets only a process's ancestors trace it, unless it names another. */
    if (tracer > 0)
        prctl(PR_SET_PTRACER, (long)tracer);
    char byte = 0;
    return tracer > 0 && send(pair[0], &byte, 1, MSG_NOSIGNAL) == 1 &&
           TEMP_FAILURE_RETRY(read(pair[0], &byte, 1)) == 1;
}

static struct error *prepare(struct job *job, const char *program)
{
    SCOPED(drop_memory) char *hooks = xstrndup(job->session.hooks.start, job->session.hooks.length);
    struct error *error = hook_specs_parse(hooks, &job->hooks);
    SCOPED(close_descriptor) int file = open(program, O_RDONLY | O_CLOEXEC);
    if (!error && job->obstacle == OBSTACLE_STATIC)
        error = host_plan_static(file, &job->hooks, &job->set);
    return error ? error : runtime_image_load(&job->image);
}

struct error *injector_become_program(char **arguments, char **environment)
{
    static struct job job;
    static char *session_entry;
    struct command_line command;
    char **entry = environment_find(environment, SESSION_PREFIX);
    if (!injector_unwrap(arguments, environment, &command) || !entry ||
        !session_read_entry(session_entry = xstrdup(*entry), &job.session))
        return error_new("this program is only for memloupe to start");
    char program[PATH_MAX];
    job.pid = getpid();
    job.obstacle = inspect_file(command.path, environment, program);
    bool is_traced = false;
    if (obstacle_allows_injection(job.obstacle)) {
        struct error *error = prepare(&job, program);
        if (error)
            report_refusal(&job, error);
        else
            is_traced = arrange_tracer(&job);
    }
    if (is_traced || !obstacle_allows_preload(job.obstacle))
        environment_conceal(environment, false, &job.session);
    execve(command.path, command.arguments, environment);
    return error_errno(errno, "cannot run %s", command.path);
}
