/* Tells the supervisor whom the program kills, since such a child needs no scan. */
#include "runtime/core/ledger_writer.h"
#include "runtime/core/state.h"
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
