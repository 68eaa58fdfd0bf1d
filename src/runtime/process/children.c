#include "runtime/process/children.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "launch/environment.h"
#include "launch/injector.h"
#include "ledger/message.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/loans.h"
#include "runtime/core/lock.h"
#include "runtime/core/state.h"
#include "runtime/gpu/vendor.h"

#include <paths.h>

enum {
    COMMAND_LIMIT = 128 << 10, /* The kernel's limit for one argument. */
    PLANNING_STACK = 60 << 10,
};

/* After a chroot or a change of user, the loader would print a complaint among the program's output. */
static bool runtime_is_readable(void)
{
    char path[PATH_MAX];
    const char *end = session.libraries.start + session.libraries.length;
    for (const char *next = session.libraries.start; next < end;) {
        const char *colon = memchr(next, ':', (size_t)(end - next));
        size_t length = (size_t)((colon ? colon : end) - next);
        if (length >= sizeof path)
            return false;
        *(char *)mempcpy(path, next, length) = '\0';
        if (syscall(SYS_faccessat, AT_FDCWD, path, R_OK) != 0)
            return false;
        next += length + 1;
    }
    return true;
}

/* False if it is too long. */
static bool find_path(const struct child *child, char path[PATH_MAX])
{
    const char *name = child->name;
    if (strlen(name) >= PATH_MAX)
        return false;
    if (child->folder && *child->folder != AT_FDCWD && *name != '/' && strlen(name) < PATH_MAX / 2) {
        char *end = text_put_number(text_put(path, "/proc/self/fd/"), (unsigned)*child->folder, 10);
        text_put(text_put(end, *name ? "/" : ""), name);
    } else if (!child->search || inspect_search_path(name, environ, path) != 0) {
        text_put(path, name);
    }
    return true;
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

/* False if there is no room. */
static bool wrap_command(struct child *child)
{
    const char *preload = *environment_find(child->environment, PRELOAD_PREFIX);
    const char *entry = *environment_find(child->environment, SESSION_PREFIX);
    /* A quote becomes four characters, and our own words are short. */
    size_t size = lesser(4 * (strlen(preload) + strlen(entry) + strlen(child->command)) + 128, COMMAND_LIMIT);
    char *wrapped = child->wrapped_command = loan_take(size);
    if (!wrapped)
        return false;
    const char *end = wrapped + size - sizeof " sh";
    char *at = put_quoted(wrapped, end, "export ", preload);
    at = put_quoted(at, end, " ", entry);
    at = put_quoted(at, end, "; exec " _PATH_BSHELL " -c -- ", child->command);
    if (!at)
        return false;
    text_put(at, " sh");
    child->command = wrapped;
    return true;
}

/* The supervisor then waits for a child in vain, and says that it has missed one. */
static void report_without_memory(void)
{
    ledger.header->forks_begun++;
}

static void wrap_in_injector(struct child *child)
{
    struct command_line command = { child->path, child->arguments, child->environment };
    child->wrapped_command = loan_take(injector_room(command, session.injector.length));
    if (!child->wrapped_command)
        return;
    command = injector_wrap(command, session.injector.start, session.injector.length, child->wrapped_command);
    child->name = command.path;
    child->arguments = command.arguments;
    child->environment = command.environment;
}

static void plan(void *argument)
{
    struct child *child = argument;
    char path[PATH_MAX];
    /* A program that brings a session is a memloupe of its own, starting what it records. */
    char **other = environment_find(child->environment, SESSION_PREFIX);
    struct session its;
    if (!find_path(child, path) ||
        (other && (!session_read_entry(*other, &its) || its.address != session.address)))
        return;
    char *shell_arguments[] = { "sh", "-c", (char *)child->command, NULL };
    char *const *arguments = child->command ? shell_arguments : child->arguments;
    child->followed = session_follows(&session, path, arguments);
    if (child->followed)
        child->obstacle = inspect_program(path, arguments, child->environment);
    bool is_injected =
        child->followed && !other && !child->command && !child->folder &&
        obstacle_allows_injection(child->obstacle) &&
        inspect_allows_injector(path, child->environment, session.injector.start, session.injector.length);
    child->obstacle = is_injected ? OBSTACLE_NONE : child->obstacle;
    bool preloaded = child->followed && !other && obstacle_allows_preload(child->obstacle);
    if (preloaded && !runtime_is_readable()) {
        preloaded = false;
        child->obstacle = child->obstacle ? child->obstacle : OBSTACLE_NO_RUNTIME;
    }
    bool is_vendors = vendor_is_calling(child->call);
    /* Nobody needs to hear that a vendor's tool could not be tracked, or a program that does not run. */
    child->followed &= (preloaded || !is_vendors) && child->obstacle != OBSTACLE_ONLY_LISTED;

    its = session;
    its.flags |= is_vendors ? SESSION_VENDOR : 0;
    size_t path_room = align_up(strlen(path) + 1, sizeof(char *));
    child->path = loan_take(path_room + (preloaded ? environment_room(child->environment, &its) : 0));
    if (!child->path) {
        report_without_memory();
        return;
    }
    text_put(child->path, path);
    if (preloaded)
        child->environment = environment_inject(child->environment, &its, child->path + path_room);
    if (preloaded && child->command && !wrap_command(child))
        child->obstacle = OBSTACLE_NO_RUNTIME;
    if (preloaded && is_injected)
        wrap_in_injector(child);
}

void child_plan(struct child *child)
{
    KEEP_ERRNO;
    runtime_is_tracking();
    child->time = ledger_now();
    if (!session.libraries.length || !child->name)
        return;
    /* The kernel would take a signal stack that we have left for free, and run a handler over its frames. */
    uint64_t mask = signal_mask_set(UINT64_MAX);
    char *stack = loan_take(PLANNING_STACK);
    if (stack)
        arch_call_on_stack(child, plan, stack + PLANNING_STACK);
    else
        report_without_memory();
    loan_return(stack);
    signal_mask_set(mask);
}

void child_release(struct child *child)
{
    loan_return(child->path);
    loan_return(child->wrapped_command);
}

void child_announce(const struct child *child, int pid)
{
    KEEP_ERRNO;
    struct ledger_exec *record = child->path ? ledger_begin(sizeof *record + strlen(child->path) + 1) : NULL;
    if (!record)
        return;
    record->time = child->time;
    record->pid = pid;
    record->followed = child->followed;
    record->obstacle = (uint16_t)child->obstacle;
    text_put(record->path, child->path);
    ledger_commit(record, RECORD_EXEC);
}

void child_announce_fork(int pid, uint64_t time)
{
    KEEP_ERRNO;
    /* Without a path, the record is about a copy of this program. */
    struct ledger_exec *record = ledger_begin(sizeof *record + 1);
    if (!record)
        return;
    record->time = time;
    record->pid = pid;
    ledger_commit(record, RECORD_EXEC);
}

void child_withdraw(const struct child *child, int pid)
{
    KEEP_ERRNO;
    struct ledger_exec_failed *record = child->path ? ledger_begin(sizeof *record) : NULL;
    if (!record)
        return;
    record->pid = pid;
    ledger_commit(record, RECORD_EXEC_FAILED);
}
