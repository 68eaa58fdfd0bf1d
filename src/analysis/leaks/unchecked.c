#include "analysis/leaks/unchecked.h"

#include "base/map.h"
#include "base/scoped.h"

#include <signal.h>

enum gap gap_of_notice(enum notice_kind kind)
{
    switch (kind) {
    case NOTICE_STACKS_CUT:
    case NOTICE_THREADS_MERGED:
    case NOTICE_THREADS_RUNNING:
    case NOTICE_MANAGED_UNREAD:
    case NOTICE_NO_DECODER:
    case NOTICE_CHECK_DECLINED:
    case NOTICE_ATTACHED:
    case NOTICE_UNKNOWN_PYTHON:
    case NOTICE_INSPECTED:
        return GAP_NONE;
    case NOTICE_NOT_SCANNED:
        return GAP_LEAKS;
    case NOTICE_GPU_UNSEEN:
    case NOTICE_GRAPH_MEMORY:
        return GAP_DEVICE;
    default:
        return GAP_HEAP;
    }
}

static bool is_child(struct recording *recording, const struct process_record *process)
{
    for (uint32_t id = process->id; process->parent && process->parent < id; id = process->id) {
        const struct process_record *parent = recording_process(recording, process->parent);
        if (parent->pid != process->pid)
            return true;
        process = parent;
    }
    return false;
}

bool was_killed_by_program(struct recording *recording, const struct process_record *process)
{
    /* Of a child that never reported, we know a signal only if the program sent it. */
    bool never_reported = !process->tracked && !process->allocator;
    return process->ending == ENDING_SIGNAL && (process->status == SIGKILL || never_reported) &&
           is_child(recording, process);
}

static bool lacks_scan(const struct process_record *process, const struct unchecked_query *query)
{
    return process->tracked && !process->scan && process->ending != ENDING_EXEC &&
           !(process->ending == ENDING_RUNNING && query->ignores_running);
}

struct unchecked unchecked_find(struct recording *recording, const struct unchecked_query *query)
{
    SCOPED(map_clear) struct map gaps = { 0 };
    struct notice_record notice;
    SCOPED(drop_cursor) struct record_cursor *notices = RECORDING_READ(recording, &notice, query->process);
    /* Healthy programs have a gap on the device too, as when they only ask which GPUs there are. */
    while (cursor_next(notices))
        if (gap_of_notice(notice.kind) != GAP_DEVICE &&
            gap_of_notice(notice.kind) > map_get(&gaps, notice.process))
            *map_slot(&gaps, notice.process) = gap_of_notice(notice.kind);

    struct unchecked found = { 0 };
    struct process_record process;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(recording, &process, query->process);
    while (cursor_next(processes)) {
        enum gap gap = (enum gap)map_get(&gaps, process.id);
        if (!gap && lacks_scan(&process, query))
            gap = GAP_LEAKS;
        /* As under --no-heap. An untracked child has a notice, unless it never ran code of its own. */
        if (!process.tracked && !process.parent)
            gap = GAP_HEAP;
        if (process.is_vendors || gap < (query->ignores_leaks ? GAP_HEAP : GAP_LEAKS) ||
            was_killed_by_program(recording, &process))
            continue;
        if (!found.count++) {
            found.process = process.id;
            found.gap = gap;
        }
    }
    return found;
}
