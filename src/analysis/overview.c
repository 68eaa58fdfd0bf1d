#include "analysis/overview.h"

#include "base/scoped.h"

static bool hides_memory(struct recording *recording, bool from_scans)
{
    struct notice_record notice;
    SCOPED(drop_cursor) struct cursor *notices = RECORDING_READ(recording, &notice, EVERY_OWNER);
    while (cursor_next(notices))
        if (notice.kind != NOTICE_STACKS_CUT && notice.kind != NOTICE_THREADS_MERGED &&
            notice.kind != NOTICE_THREADS_RUNNING && notice.kind != NOTICE_MANAGED_UNREAD &&
            (from_scans || notice.kind != NOTICE_NOT_SCANNED) &&
            !recording_process(recording, notice.process)->is_vendors)
            return true;
    return false;
}

struct overview overview_find(struct recording *recording)
{
    struct overview overview = { .partial = hides_memory(recording, true),
                                 .misses_allocations = hides_memory(recording, false) };
    int first_pid = 0;
    bool replaced = true;
    struct process_record process;
    SCOPED(drop_cursor) struct cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
    while (cursor_next(processes)) {
        if (process.is_vendors)
            continue;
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
        if (process.sample_interval > overview.sample_interval)
            overview.sample_interval = process.sample_interval;
        overview.allocations += process.allocations;
        overview.allocated += process.allocated;
        overview.temporary += process.temporary;
        if (process.peak >= overview.peak) {
            overview.largest = process.id;
            overview.peak = process.peak;
        }
    }
    overview.partial |= overview.scanned < overview.processes || !overview.scanned;
    return overview;
}

void overview_count_sites(struct overview *overview, struct recording *recording)
{
    overview->allocations = overview->allocated = overview->temporary = overview->peak = 0;
    uint32_t process = 0;
    uint64_t peak = 0;
    struct site_record site;
    SCOPED(drop_cursor) struct cursor *sites = RECORDING_READ(recording, &site, EVERY_OWNER);
    while (cursor_next(sites)) {
        overview->allocations += site.allocations;
        overview->allocated += site.allocated;
        overview->temporary += site.temporary;
        peak = (site.process == process ? peak : 0) + site.peak;
        process = site.process;
        if (peak > overview->peak) {
            overview->peak = peak;
            overview->largest = process;
        }
    }
}
