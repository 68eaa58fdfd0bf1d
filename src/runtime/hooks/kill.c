/* Tells the supervisor whom the program kills, since such a child needs no scan. */
#include "freestanding/text.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/procfs.h"
#include "runtime/core/state.h"
#include "runtime/hooks/hooks.h"
#include "runtime/loader/linking.h"

#include <signal.h>

/* This comes first, so that the supervisor knows it by the time it sees the death. */
static void announce(pid_t target, int number)
{
    KEEP_ERRNO;
    bool is_fatal = number == SIGKILL || number == SIGTERM || number == SIGINT || number == SIGHUP;
    struct ledger_kill *record =
        is_fatal && runtime_is_tracking() && runtime_owns_ledger() ? ledger_begin(sizeof *record) : NULL;
    if (!record)
        return;
    record->target = target;
    record->signal = number;
    ledger_commit(record, RECORD_KILL);
}

EXPORT int kill(pid_t target, int number)
{
    announce(target, number);
    return NEXT(kill)(target, number);
}

EXPORT int killpg(pid_t group, int number)
{
    if (group > 0)
        announce(-group, number);
    return NEXT(killpg)(group, number);
}

static void read_pid_line(const char *line, void *pid)
{
    if (!text_starts_with(line, "Pid:\t"))
        return;
    line += strlen("Pid:\t");
    *(int *)pid = (int)text_take_number(&line, 10);
}

/* The descriptor in `number` becomes its process's pid, or 0. */
static void look_up_pid(void *number)
{
    char path[48];
    text_put_number(text_put(path, "/proc/thread-self/fdinfo/"), (uint64_t) * (int *)number, 10);
    *(int *)number = 0;
    procfs_each_line(path, read_pid_line, number);
}

void hooks_announce_kill_by_descriptor(int descriptor, int number)
{
    KEEP_ERRNO;
    if (descriptor < 0 || !runtime_owns_ledger())
        return;
    call_with_tables(look_up_pid, &descriptor);
    if (descriptor > 0)
        announce(descriptor, number);
}

#if __GLIBC_PREREQ(2, 36)
EXPORT int pidfd_send_signal(int descriptor, int number, siginfo_t *info, unsigned flags);

int pidfd_send_signal(int descriptor, int number, siginfo_t *info, unsigned flags)
{
    hooks_announce_kill_by_descriptor(descriptor, number);
    return NEXT(pidfd_send_signal)(descriptor, number, info, flags);
}
#endif
