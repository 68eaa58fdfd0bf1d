/* Every way to start a program. libc's forms call one another directly, so each needs a hook. */
#include "launch/kernel.h"
#include "launch/text.h"
#include "ledger/message.h"
#include "runtime/core/linking.h"
#include "runtime/gpu/vendor.h"
#include "runtime/process/children.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#if !__GLIBC_PREREQ(2, 34)
int execveat(int folder, const char *name, char *const arguments[], char *const environment[], int flags);
#endif

/* The handler that runs before a fork has the supervisor wait for a child, which may never report. */
EXPORT pid_t fork(void)
{
    uint64_t time = ledger_now();
    bool is_vendors = vendor_is_calling(THIS_CALL);
    pid_t child = NEXT(fork)();
    if (!child && is_vendors)
        vendor_claim_process();
    if (child)
        child_announce_fork(child, time);
    return child;
}

static int exec_named(const char *name, bool search, char *const *arguments, char *const *environment)
{
    struct child child;
    child_plan(&child, name, search, arguments, environment);
    environment = CHILD_ENVIRONMENT(&child);
    child_announce(&child, kernel_pid());
    int result = (search ? NEXT(execvpe) : NEXT(execve))(name, arguments, environment);
    child_withdraw(&child, kernel_pid());
    return result;
}

static int exec_listed(const char *name, bool search, bool has_environment, const char *first, va_list *list)
{
    va_list counting;
    va_copy(counting, *list);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(*list, char *);
    return exec_named(name, search, arguments, has_environment ? va_arg(*list, char *const *) : environ);
}

#define LISTED_FORM(function, search, has_environment)                         \
    EXPORT int function(const char *name, const char *first, ...)              \
    {                                                                          \
        va_list list;                                                          \
        va_start(list, first);                                                 \
        int result = exec_listed(name, search, has_environment, first, &list); \
        va_end(list);                                                          \
        return result;                                                         \
    }

LISTED_FORM(execl, false, false)
LISTED_FORM(execlp, true, false)
LISTED_FORM(execle, false, true)

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return exec_named(path, false, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    return exec_named(path, false, arguments, environ);
}

EXPORT int execvp(const char *name, char *const arguments[])
{
    return exec_named(name, true, arguments, environ);
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return exec_named(name, true, arguments, environment);
}

static int exec_at(int folder, const char *name, char *const *arguments, char *const *environment, int flags)
{
    char path[PATH_MAX];
    bool is_direct = folder == AT_FDCWD || *name == '/' || strlen(name) > sizeof path / 2;
    if (!is_direct)
        text_put(text_put(text_put_number(text_put(path, "/proc/self/fd/"), (unsigned)folder, 10),
                          *name ? "/" : ""),
                 name);
    struct child child;
    child_plan(&child, is_direct ? name : path, false, arguments, environment);
    environment = CHILD_ENVIRONMENT(&child);
    child_announce(&child, kernel_pid());
    int result = (int)syscall(SYS_execveat, folder, name, arguments, environment, flags);
    child_withdraw(&child, kernel_pid());
    return result;
}

EXPORT int execveat(int folder, const char *name, char *const arguments[], char *const environment[],
                    int flags)
{
    return exec_at(folder, name, arguments, environment, flags);
}

EXPORT int fexecve(int file, char *const arguments[], char *const environment[])
{
    return file < 0 ? NEXT(fexecve)(file, arguments, environment)
                    : exec_at(file, "", arguments, environment, AT_EMPTY_PATH);
}

static int spawn(bool search, pid_t *result, const char *name, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)
{
    struct child child;
    child_plan(&child, name, search, arguments, environment);
    environment = CHILD_ENVIRONMENT(&child);
    pid_t own_result = 0;
    pid_t *pid = result ? result : &own_result;
    int failure = (search ? NEXT(posix_spawnp) : NEXT(posix_spawn))(pid, name, actions, attributes, arguments,
                                                                    environment);
    if (!failure)
        child_announce(&child, *pid);
    return failure;
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const arguments[],
                       char *const environment[])
{
    return spawn(false, pid, path, actions, attributes, arguments, environment);
}

EXPORT int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const arguments[],
                        char *const environment[])
{
    return spawn(true, pid, name, actions, attributes, arguments, environment);
}

EXPORT int system(const char *command)
{
    char *wrapped = child_wrap_command(command);
    int status = NEXT(system)(wrapped ? wrapped : command);
    child_free_command(wrapped);
    return status;
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    char *wrapped = child_wrap_command(command);
    FILE *stream = NEXT(popen)(wrapped ? wrapped : command, mode);
    child_free_command(wrapped);
    return stream;
}
