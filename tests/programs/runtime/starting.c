/* Starts programs and children in awkward circumstances. */
#include "scenario.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define CHILD_ARGUMENTS ((char *[]){ program_path, "child", NULL })

enum { STACK_SIZE = 256 << 10, PAINT = 0xa5 };

SCENARIO(child) { lose(2002); }
SCENARIO(quiet) {}

static void fork_leaker(void)
{
    pid_t pid = fork();
    if (!pid) {
        int last = getdtablesize() - 1;
        printf("%d %d %d\n", last, fcntl(0, F_GETFD), fcntl(last, F_GETFD));
        /* The scan needs descriptors of its own. */
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 32 });
        for (int number = 3; number < 32; number++)
            close(number);
        lose(2002);
        exit(0);
    }
    printf("%d\n", status_of(pid));
}

static void fork_with_limit(rlim_t soft)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ soft, 32 });
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
    fork_leaker();
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 32 });
    for (int number = 3; number < 32; number++)
        close(number);
}

SCENARIO(fork_at_soft_limit) { fork_with_limit(16); }
SCENARIO(fork_at_hard_limit) { fork_with_limit(32); }
SCENARIO(fork_at_limit_of_none) { fork_with_limit(0); }

SCENARIO(leave_network)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
        exit(77);
}

SCENARIO(then_fork) { fork_leaker(); }
SCENARIO(then_exec) { execv(program_path, CHILD_ARGUMENTS); }

static int leak_after_parent(void *pipe_ends)
{
    const int *ends = pipe_ends;
    close(ends[1]);
    if (read(ends[0], &(char){ 0 }, 1) == 0)
        usleep(200000);
    lose(2002);
    exit(0);
}

static void clone_and_leave(int flags)
{
    static int ends[2];
    char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pipe(ends) != 0 || clone(leak_after_parent, stack + STACK_SIZE, flags | SIGCHLD, ends) < 0)
        exit(77);
}

SCENARIO(leave_clone) { clone_and_leave(0); }
SCENARIO(leave_clone_without_network) { clone_and_leave(CLONE_NEWUSER | CLONE_NEWNET); }

static char command[4096];

static const char *child_command(void)
{
    stpcpy(stpcpy(command, program_path), " child");
    return command;
}

SCENARIO(leave_popen) { _exit(!popen(child_command(), "w")); }

static int run_exec(int way)
{
    int file = open(program_path, O_RDONLY);
    if (way == 0)
        return execve(program_path, CHILD_ARGUMENTS, environ);
    if (way == 1)
        return execl(program_path, program_path, "child", NULL);
    if (way == 2)
        return execvp(program_path, CHILD_ARGUMENTS);
    return fexecve(file, CHILD_ARGUMENTS, environ);
}

enum { EXEC_WAYS = 4, WAYS = 8 };

static int way;

static void start_child(int unused)
{
    pid_t pid = 0;
    if (way < EXEC_WAYS && !(pid = vfork()))
        _exit(run_exec(way));
    if (way == EXEC_WAYS)
        posix_spawn(&pid, program_path, NULL, NULL, CHILD_ARGUMENTS, environ);
    if (way == EXEC_WAYS + 1)
        posix_spawnp(&pid, program_path, NULL, NULL, CHILD_ARGUMENTS, environ);
    if (way == EXEC_WAYS + 2 && system(command) != 0)
        _exit(1);
    if (way == EXEC_WAYS + 3)
        pclose(popen(command, "r"));
    if (pid)
        waitpid(pid, NULL, 0);
}

/* Prints how much of a signal stack each way uses, with an environment whose pointers alone take 16 KiB. */
SCENARIO(measure_stacks)
{
    static unsigned char stack[STACK_SIZE];
    static char *large[2048];
    for (size_t i = 0; i < 2047; i++)
        large[i] = "FILLER=1";
    environ = large;
    child_command();
    sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = start_child, .sa_flags = SA_ONSTACK }, NULL);
    for (way = 0; way < WAYS; way++) {
        memset(stack, PAINT, sizeof stack);
        raise(SIGUSR1);
        size_t untouched = 0;
        while (stack[untouched] == PAINT)
            untouched++;
        printf("%zu\n", sizeof stack - untouched);
    }
}

static long mapped_pages(void)
{
    char text[64] = "";
    int file = open("/proc/self/statm", O_RDONLY);
    long pages = read(file, text, sizeof text - 1) > 0 ? atol(text) : -1;
    close(file);
    return pages;
}

/* Prints by how many KiB the process grows while vfork children each take 160 KiB for their environment. */
SCENARIO(vfork_often)
{
    static char *large[20000];
    for (size_t i = 0; i < 19999; i++)
        large[i] = "A=1";
    long before = mapped_pages();
    for (int i = 0; i < 60; i++) {
        pid_t pid = vfork();
        if (!pid)
            _exit(execve(program_path, (char *[]){ program_path, "quiet", NULL }, large));
        waitpid(pid, NULL, 0);
    }
    printf("%ld\n", (mapped_pages() - before) * (getpagesize() >> 10));
}

SCENARIO(enter_jail)
{
    if (unshare(CLONE_NEWUSER) != 0 || chroot("jail") != 0 || chdir("/") != 0)
        exit(77);
}

SCENARIO(then_system) { printf("%d\n", system("echo inside")); }
SCENARIO(then_popen) { printf("%d\n", pclose(popen("echo inside", "w"))); }
SCENARIO(then_shell) { execl("/bin/sh", "sh", "-c", "echo inside", NULL); }

MAIN
