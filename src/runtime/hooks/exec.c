/* Every way to start a program. libc's forms call one another directly, so each needs a hook. */
#include "freestanding/kernel.h"
#include "ledger/message.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/state.h"
#include "runtime/gpu/vendor.h"
#include "runtime/loader/linking.h"
#include "runtime/process/children.h"

#include <paths.h>
#include <sched.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#if !__GLIBC_PREREQ(2, 34)
int execveat(int folder, const char *name, char *const arguments[], char *const environment[], int flags);
pid_t _Fork(void);
#endif

/* The handler that runs before a fork has the supervisor wait for a child, which may never report. */
EXPORT pid_t fork(void)
{
    uint64_t time = ledger_now();
    bool is_vendors = vendor_is_calling(THIS_CALL);
    pid_t child = NEXT(fork)();
    if (!child && is_vendors)
        vendor_claim_process();
    if (child > 0)
        child_announce_fork(child, time);
    else if (child < 0)
        ledger.header->forks_arrived++;
    return child;
}

/* A child that was made without the fork handlers reports at its first hook, which may be long after its
 * parent has ended. */
static pid_t announce_quiet_child(pid_t child, uint64_t time)
{
    if (child > 0 && runtime_owns_ledger())
        child_announce_fork(child, time);
    return child;
}

EXPORT pid_t _Fork(void)
{
    uint64_t time = ledger_now();
    return announce_quiet_child(NEXT(_Fork)(), time);
}

EXPORT int clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
{
    va_list list;
    va_start(list, argument);
    pid_t *parent_tid = va_arg(list, pid_t *);
    void *storage = va_arg(list, void *);
    pid_t *child_tid = va_arg(list, pid_t *);
    va_end(list);
    uint64_t time = ledger_now();
    pid_t child = NEXT(clone)(function, stack, flags, argument, parent_tid, storage, child_tid);
    return flags & (CLONE_VM | CLONE_VFORK) ? child : announce_quiet_child(child, time);
}

#define CHILD(...) \
    __attribute__((cleanup(child_release))) struct child child = { .call = THIS_CALL, __VA_ARGS__ }

static int exec_named(const char *name, bool search, char *const *arguments, char *const *environment)
{
    CHILD(.name = name, .search = search, .arguments = arguments, .environment = environment);
    child_plan(&child);
    child_announce(&child, kernel_pid());
    int result = (search ? NEXT(execvpe) : NEXT(execve))(child.name, child.arguments, child.environment);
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
    CHILD(.name = name, .folder = &folder, .arguments = arguments, .environment = environment);
    child_plan(&child);
    child_announce(&child, kernel_pid());
    int result = (int)syscall(SYS_execveat, folder, name, arguments, child.environment, flags);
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
    CHILD(.name = name, .search = search, .arguments = arguments, .environment = environment);
    child_plan(&child);
    pid_t own_result = 0;
    pid_t *pid = result ? result : &own_result;
    int failure = (search ? NEXT(posix_spawnp) : NEXT(posix_spawn))(pid, child.name, actions, attributes,
                                                                    child.arguments, child.environment);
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
    CHILD(.name = command ? _PATH_BSHELL : NULL, .command = command, .environment = environ);
    child_plan(&child);
    if (child.obstacle)
        child_announce(&child, 0);
    return NEXT(system)(child.command);
}

/* The start of what glibc's popen returns: struct _IO_proc_file in libio/iopopen.c. */
struct process_stream {
    char file[sizeof(FILE)];
    const void *methods;
    pid_t pid;
};

EXPORT FILE *popen(const char *command, const char *mode)
{
    CHILD(.name = command ? _PATH_BSHELL : NULL, .command = command, .environment = environ);
    child_plan(&child);
    FILE *stream = NEXT(popen)(child.command, mode);
    if (stream)
        child_announce(&child, ((const struct process_stream *)stream)->pid);
    return stream;
}
