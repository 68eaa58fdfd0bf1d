/* Processes that start others. A child that is a new program plays `child`. */
#include "scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define CHILD_ARGUMENTS ((char *[]){ program_path, "child", NULL })

static char *small_environment[] = { "ONLY=this", NULL };
static void *volatile kept;

SCENARIO(leak) { lose(1001); }

SCENARIO(child)
{
    for (char **entry = environ; *entry; entry++)
        puts(*entry);
    lose(2002);
    exit(7);
}

static void finish(pid_t pid)
{
    if (!pid) {
        lose(2002);
        exit(7);
    }
    printf("%d\n", status_of(pid));
}

SCENARIO(by_fork) { finish(fork()); }
SCENARIO(by_raw_fork) { finish(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)); }

SCENARIO(by_underscore_fork)
{
#if __GLIBC_PREREQ(2, 34)
    finish(_Fork());
#else
    by_raw_fork();
#endif
}

#define EXEC_SCENARIO(name, start, call) \
    SCENARIO(name)                       \
    {                                    \
        pid_t pid = start();             \
        if (!pid) {                      \
            call;                        \
            _exit(97);                   \
        }                                \
        finish(pid);                     \
    }

static const char *findable_name(void)
{
    setenv("PATH", strndupa(program_path, strrchr(program_path, '/') - program_path), 1);
    return strrchr(program_path, '/') + 1;
}

EXEC_SCENARIO(by_vfork, vfork, execv(program_path, CHILD_ARGUMENTS))
EXEC_SCENARIO(by_execl, fork, execl(program_path, program_path, "child", NULL))
EXEC_SCENARIO(by_execle, fork, execle(program_path, program_path, "child", NULL, small_environment))
EXEC_SCENARIO(by_execlp, fork, execlp(findable_name(), program_path, "child", NULL))
EXEC_SCENARIO(by_execvp, fork, execvp(findable_name(), CHILD_ARGUMENTS))
EXEC_SCENARIO(by_execvpe, fork, execvpe(findable_name(), CHILD_ARGUMENTS, small_environment))
EXEC_SCENARIO(by_execve_with_null, fork, execve(program_path, CHILD_ARGUMENTS, kept))
EXEC_SCENARIO(by_fexecve, fork, fexecve(open(program_path, O_RDONLY | O_CLOEXEC), CHILD_ARGUMENTS, environ))

SCENARIO(by_posix_spawn)
{
    pid_t pid;
    CHECK(posix_spawn(&pid, "/no/such/program", NULL, NULL, CHILD_ARGUMENTS, environ) == ENOENT);
    CHECK(posix_spawn(&pid, program_path, NULL, NULL, CHILD_ARGUMENTS, small_environment) == 0);
    finish(pid);
}

SCENARIO(by_posix_spawnp)
{
    pid_t pid;
    const char *name = findable_name();
    CHECK(posix_spawnp(&pid, name, NULL, NULL, CHILD_ARGUMENTS, environ) == 0);
    finish(pid);
}

static const char *shell_command(void)
{
    setenv("PROGRAM", program_path, 1);
    return "echo \"$0 $# it's\" '$quoted'; \"$PROGRAM\" child >listed; s=$?; sort listed; exit $s";
}

SCENARIO(by_system) { printf("%d %d\n", system(NULL), system(shell_command())); }

SCENARIO(by_popen)
{
    FILE *stream = popen(shell_command(), "r");
    for (int letter; (letter = getc(stream)) != EOF;)
        putchar(letter);
    printf("%d\n", pclose(stream));
}

SCENARIO(three_children)
{
    for (int i = 0; i < 3; i++)
        finish(fork());
}

/* The child loses a block that its parent goes on to free. */
SCENARIO(child_drops_inherited)
{
    kept = malloc(3003);
    pid_t pid = fork();
    if (!pid)
        kept = NULL;
    scrub();
    finish(pid);
    free(kept);
}

SCENARIO(child_frees_inherited)
{
    kept = malloc(3003);
    pid_t pid = fork();
    if (!pid)
        free(kept), kept = NULL;
    finish(pid);
}

SCENARIO(failed_fork)
{
    CHECK(setrlimit(RLIMIT_NPROC, &(struct rlimit){ 0, 0 }) == 0 && (getuid() || setuid(65534) == 0));
    CHECK(fork() < 0 && errno == EAGAIN);
}

SCENARIO(children_killed_at_once)
{
    for (int i = 0; i < 10; i++) {
        pid_t pid = fork();
        if (!pid)
            pause();
        kill(pid, SIGKILL);
        CHECK(status_of(pid) == -SIGKILL);
    }
}

SCENARIO(become_daemon) { CHECK(daemon(1, 1) == 0); }

SCENARIO(await_input)
{
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
}

/* Prints the number of each signal, until the last real-time one. */
SCENARIO(report_signals)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    say("ready");
    for (int number; (number = sigwaitinfo(&all, NULL)) != SIGRTMAX;)
        printf("%d\n", number), fflush(stdout);
}

MAIN
