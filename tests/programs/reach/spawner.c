/* Loses a block, and starts the program in its arguments in every way, which it waits for. Without arguments
 * it loses another block, and prints what it can see of how it was started. */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;
static void *volatile last;

__attribute__((noinline)) static void lose(size_t size)
{
    last = malloc(size);
    last = NULL;
}

static void describe(const char *name)
{
    char path[4096] = "";
    sigset_t pending;
    sigpending(&pending);
    printf("%s %zd %s %d %d %d\n", name, readlink("/proc/self/exe", path, sizeof path - 1), path, dup(0),
           sigismember(&pending, SIGCHLD), (int)wait(NULL));
    for (char **entry = environ; *entry; entry++)
        puts(*entry);
}

int main(int count, char **arguments)
{
    lose(count > 1 ? 100 : 10);
    if (count == 1) {
        describe(arguments[0]);
        return 0;
    }
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, NULL);
    char *command[] = { "another name", NULL };
    char *environment[] = { "LD_LIBRARY_PATH=/nowhere", "A=b", NULL };
    pid_t child;
    if (posix_spawn(&child, arguments[1], NULL, NULL, command, environment) != 0 || wait(NULL) != child)
        return 1;
    if ((child = vfork()) == 0)
        _exit(execve(arguments[1], command, environment));
    if (wait(NULL) != child || execve("/nowhere", command, environment) != -1)
        return 1;
    if ((child = fork()) == 0)
        _exit(execve(arguments[1], command, environment));
    return wait(NULL) != child;
}
