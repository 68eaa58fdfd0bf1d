#include "runtime/process/children.h"

#include "launch/environment.h"
#include "launch/kernel.h"
#include "launch/text.h"
#include "ledger/message.h"
#include "runtime/core/journal.h"
#include "runtime/core/pages.h"
#include "runtime/core/runtime.h"
#include "runtime/gpu/vendor.h"

#include <paths.h>

/* The kernel's limit for one argument. */
enum { COMMAND_LIMIT = 128 << 10 };

/* After a chroot or a change of user, the loader would print a complaint among the program's output. */
static bool runtime_is_readable(void)
{
    char path[PATH_MAX];
    if (session.libraries.length >= sizeof path)
        return false;
    *(char *)mempcpy(path, session.libraries.start, session.libraries.length) = '\0';
    return syscall(SYS_faccessat, AT_FDCWD, path, R_OK) == 0;
}

void child_plan(struct child *child, const char *name, bool search, char *const *arguments,
                char *const *environment)
{
    KEEP_ERRNO;
    runtime_is_tracking();
    child->environment = environment;
    child->time = ledger_now();
    child->obstacle = OBSTACLE_NONE;
    child->followed = child->preloaded = child->is_vendors = false;
    child->path[0] = '\0';
    if (!session.libraries.length || !name || strlen(name) >= sizeof child->path)
        return;
    if (!search || inspect_search_path(name, environ, child->path) != 0)
        text_put(child->path, name);
    /* A program that brings a session is a memloupe of its own, starting what it records. */
    char **other = environment_find(environment, SESSION_PREFIX);
    struct session its;
    if (other && (!session_read_entry(*other, &its) || its.address != session.address))
        return;
    child->followed = session_follows(&session, child->path, arguments);
    if (child->followed)
        child->obstacle = inspect_program(child->path, environment);
    child->is_vendors = vendor_is_calling(THIS_CALL);
    child->preloaded =
        child->followed && !other && obstacle_allows_preload(child->obstacle) && runtime_is_readable();
}

size_t child_room(const struct child *child)
{
    return child->preloaded ? environment_room(child->environment, &session) : 1;
}

char *const *child_environment(const struct child *child, void *room)
{
    struct session its = session;
    its.flags |= child->is_vendors ? SESSION_VENDOR : 0;
    return child->preloaded ? environment_inject(child->environment, &its, room) : child->environment;
}

void child_announce(const struct child *child, int pid)
{
    KEEP_ERRNO;
    struct ledger_exec *record =
        child->path[0] ? journal_begin(sizeof *record + strlen(child->path) + 1) : NULL;
    if (!record)
        return;
    record->time = child->time;
    record->pid = pid;
    /* Nobody needs to hear that a vendor's tool could not be tracked. */
    record->followed = child->followed && (child->preloaded || !child->is_vendors);
    record->obstacle = (uint16_t)child->obstacle;
    text_put(record->path, child->path);
    journal_commit(record, RECORD_EXEC);
}

void child_announce_fork(int pid, uint64_t time)
{
    KEEP_ERRNO;
    if (pid < 0) {
        journal.header->forks_arrived++;
        return;
    }
    /* Without a path, the record is about a copy of this program. */
    struct ledger_exec *record = journal_begin(sizeof *record + 1);
    if (!record)
        return;
    record->time = time;
    record->pid = pid;
    journal_commit(record, RECORD_EXEC);
}

void child_withdraw(const struct child *child, int pid)
{
    KEEP_ERRNO;
    struct ledger_exec_failed *record = child->path[0] ? journal_begin(sizeof *record) : NULL;
    if (!record)
        return;
    record->pid = pid;
    journal_commit(record, RECORD_EXEC_FAILED);
}

/* NULL once the text would pass `end`. */
static char *put_quoted(char *at, const char *end, const char *before, const char *text)
{
    if (!at || at + strlen(before) + 2 >= end)
        return NULL;
    at = text_put(text_put(at, before), "'");
    for (; *text; text++) {
        if (at + sizeof "'\\'''" >= end)
            return NULL;
        at = *text == '\'' ? text_put(at, "'\\''") : mempcpy(at, text, 1);
    }
    return text_put(at, "'");
}

char *child_wrap_command(const char *command)
{
    KEEP_ERRNO;
    if (!command)
        return NULL;
    struct child child;
    child_plan(&child, _PATH_BSHELL, false, (char *[]){ "sh", "-c", (char *)command, NULL }, environ);
    char *wrapped = child.preloaded ? pages_take(COMMAND_LIMIT) : NULL;
    if (!wrapped)
        return NULL;
    char *const *environment = CHILD_ENVIRONMENT(&child);
    const char *end = wrapped + COMMAND_LIMIT - sizeof " sh";
    char *at = put_quoted(wrapped, end, "export ", *environment_find(environment, PRELOAD_PREFIX));
    at = put_quoted(at, end, " ", *environment_find(environment, SESSION_PREFIX));
    at = put_quoted(at, end, "; exec " _PATH_BSHELL " -c -- ", command);
    if (!at) {
        child_free_command(wrapped);
        return NULL;
    }
    text_put(at, " sh");
    return wrapped;
}

void child_free_command(char *wrapped)
{
    pages_give(wrapped, COMMAND_LIMIT);
}
