#include "analysis/profile/overview.h"

#include "analysis/leaks/unchecked.h"
#include "base/scoped.h"

static enum gap widest_gap(struct recording *recording)
{
    enum gap widest = GAP_NONE;
    struct notice_record notice;
    SCOPED(drop_cursor) struct record_cursor *notices = RECORDING_READ(recording, &notice, EVERY_OWNER);
    while (cursor_next(notices))
        if (gap_of_notice(notice.kind) > widest && !recording_process(recording, notice.process)->is_vendors)
            widest = gap_of_notice(notice.kind);
    return widest;
}

bool recording_has_phase(struct recording *recording, enum phase_state state)
{
    struct phase_record phase;
    SCOPED(drop_cursor) struct record_cursor *phases = RECORDING_READ(recording, &phase, EVERY_OWNER);
    while (cursor_next(phases))
        if (phase.state == state)
            return true;
    return false;
}

bool recording_is_windowed(struct recording *recording)
{
    return recording_has_phase(recording, PHASE_PAUSED) || recording_has_phase(recording, PHASE_BEFORE_RESET);
}

static struct overview find_among(struct recording *recording, struct filter *filter)
{
    enum gap gap = widest_gap(recording);
    struct overview overview = { .partial = gap >= GAP_LEAKS,
                                 .misses_leaks = gap >= GAP_LEAKS,
                                 .misses_allocations = gap >= GAP_DEVICE,
                                 .misses_heap = gap >= GAP_HEAP };
    int first_pid = 0;
    bool replaced = true;
    struct process_record process;
    SCOPED(drop_cursor)
    struct record_cursor *processes = FILTERED_READ(recording, filter, &process, EVERY_OWNER);
    while (cursor_next(processes)) {
        if (process.is_vendors || (filter && !filter_passes_rank(filter, process.id)))
            continue;
        if (!overview.program || (replaced && process.pid == first_pid)) {
            overview.program = process.id;
            first_pid = process.pid;
            replaced = process.ending == ENDING_EXEC;
        }
        if (filter && !filter_passes_process(filter, process.id))
            continue;
        if (process.ending != ENDING_EXEC) {
            overview.processes++;
            overview.scanned += process.tracked && process.scan;
            if (process.tracked && !process.scan && !overview.unscanned)
                overview.unscanned = process.id;
            overview.misses_leaks |=
                process.tracked && !process.scan && !was_killed_by_program(recording, &process);
        }
        if (!process.tracked)
            continue;
        overview.tracked++;
        overview.is_inspected |=
            !process.allocations && recording_scan(recording, process.scan)->trigger == SCAN_BY_INSPECTION;
        if (process.sample_interval > overview.sample_interval)
            overview.sample_interval = process.sample_interval;
        overview.allocations += process.allocations;
        overview.allocated += process.allocated;
        overview.temporary += process.temporary;
        if (process.peak + process.peak_error > overview.peak_bound)
            overview.peak_bound = process.peak + process.peak_error;
        if (process.peak >= overview.peak) {
            overview.largest = process.id;
            overview.peak = process.peak;
        }
    }
    overview.partial |= overview.scanned < overview.processes || !overview.scanned;
    return overview;
}

static void count_sites(struct overview *overview, struct recording *recording, struct filter *filter)
{
    overview->allocations = overview->allocated = overview->temporary = overview->peak = 0;
    uint32_t process = 0;
    uint64_t peak = 0;
    struct site_record site;
    SCOPED(drop_cursor) struct record_cursor *sites = FILTERED_READ(recording, filter, &site, EVERY_OWNER);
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

struct overview overview_find(struct recording *recording)
{
    return find_among(recording, NULL);
}

struct overview overview_filtered(struct recording *recording, struct filter *filter)
{
    struct overview overview = find_among(recording, filter);
    /* A filter that leaves no process must not look like a run that tracked none. */
    if (filter && !filter->only_count && !overview.tracked)
        overview = overview_find(recording);
    if (filter)
        count_sites(&overview, recording, filter);
    return overview;
}

bool overview_knows(const struct overview *overview, enum metric metric)
{
    if (metric == METRIC_LEAKED)
        return overview->scanned;
    if (overview->is_inspected)
        return metric == METRIC_LIVE;
    return overview->tracked && (metric != METRIC_TEMPORARY || !overview->sample_interval);
}

struct error *overview_require(const struct overview *overview, enum metric metric)
{
    if (overview_knows(overview, metric))
        return NULL;
    return error_new("%s in this recording; `memloupe summary` says why",
                     !overview->tracked        ? "the heap was not tracked"
                     : overview->is_inspected  ? "only live and leaked bytes are known"
                     : metric == METRIC_LEAKED ? "leaks were not checked"
                                               : "samples cannot tell which blocks were temporary");
}
