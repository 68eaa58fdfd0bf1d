#include "analysis/overview.h"

#include "base/scoped.h"

static bool hides_memory(struct recording *recording)
{
    struct notice_record notice;
    SCOPED(drop_cursor) struct cursor *notices = RECORDING_READ(recording, &notice, EVERY_OWNER);
    while (cursor_next(notices))
        if (notice.kind != NOTICE_STACKS_CUT && notice.kind != NOTICE_THREADS_MERGED &&
            notice.kind != NOTICE_THREADS_RUNNING)
            return true;
    return false;
}

struct overview overview_find(struct recording *recording)
{
    struct overview overview = { .partial = hides_memory(recording) };
    uint64_t highest_peak = 0;
    int first_pid = 0;
    bool replaced = true;
    struct process_record process;
    SCOPED(drop_cursor) struct cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
    while (cursor_next(processes)) {
        if (!overview.program || (replaced && process.pid == first_pid)) {
            overview.program = process.id;
            first_pid = process.pid;
            replaced = process.ending == ENDING_EXEC;
        }
        if (process.ending != ENDING_EXEC) {
            overview.processes++;
            overview.scanned += process.tracked && process.scan;
            if (process.tracked && !process.scan && !overview.unscanned)
                overview.unscanned = process.id;
        }
        if (!process.tracked)
            continue;
        overview.tracked++;
        overview.allocations += process.allocations;
        overview.allocated += process.allocated;
        overview.temporary += process.temporary;
        if (process.peak >= highest_peak) {
            overview.largest = process.id;
            highest_peak = process.peak;
        }
    }
    overview.partial |= overview.scanned < overview.processes || !overview.scanned;
    return overview;
}
