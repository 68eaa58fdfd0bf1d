#include "analysis/profile/history.h"

#include "analysis/profile/line_history.h"
#include "analysis/profile/overview.h"
#include "base/map.h"
#include "base/scoped.h"
#include "base/sort.h"

enum { STACKS_PER_SAMPLE = 16 };

struct stack_traits {
    uint64_t allocated;
    uint32_t type;
    bool is_host;
};

/* Of the stacks that the samples name. */
struct sampled_stacks {
    struct map positions; /* From 1. */
    VECTOR(struct stack_traits) traits;
};

static void add_samples(struct history *history, struct recording *recording, struct filter *filter,
                        uint32_t process, struct sampled_stacks *stacks)
{
    SCOPED(map_clear) struct map by_time = { 0 };
    struct sample_record sample;
    SCOPED(drop_cursor) struct record_cursor *samples = RECORDING_READ(recording, &sample, process);
    while (cursor_next(samples)) {
        VECTOR_PUSH(history, (struct moment){ sample.time, sample.heap, .is_sampled = true,
                                              .resident = sample.resident, .device = sample.device,
                                              .highest = sample.highest });
        *map_slot(&by_time, sample.time) = history->count;
    }
    struct sample_site_record site;
    SCOPED(drop_cursor) struct record_cursor *sites = FILTERED_READ(recording, filter, &site, process);
    while (history->count && cursor_next(sites)) {
        uint64_t number = map_get(&by_time, site.time);
        if (!number)
            continue;
        VECTOR_PUSH(&history->items[number - 1].holdings, (struct holding){ site.stack, .bytes = site.live });
        uint64_t *position = map_slot(&stacks->positions, site.stack);
        if (!*position) {
            VECTOR_PUSH(&stacks->traits, (struct stack_traits){ .is_host = true });
            *position = stacks->traits.count;
        }
    }
}

static void read_sites(struct moment *peak, struct recording *recording, struct filter *filter,
                       uint32_t process, struct sampled_stacks *stacks)
{
    struct site_record site;
    SCOPED(drop_cursor) struct record_cursor *sites = FILTERED_READ(recording, filter, &site, process);
    while (cursor_next(sites)) {
        bool is_host = site.space == SPACE_HOST;
        if (site.peak && is_host && recording_phase(recording, site.phase)->state == PHASE_COUNTED)
            VECTOR_PUSH(&peak->holdings,
                        (struct holding){ site.stack, site.type, site.peak, site.is_vendors });
        uint64_t position = map_get(&stacks->positions, site.stack);
        struct stack_traits *traits = position ? VECTOR_REACH(&stacks->traits, position - 1) : NULL;
        if (traits && site.allocated >= traits->allocated)
            *traits = (struct stack_traits){ site.allocated, site.type, is_host };
    }
}

static void apply_traits(struct moment *moment, struct sampled_stacks *stacks)
{
    size_t kept = 0;
    VECTOR_EACH (holding, &moment->holdings) {
        uint64_t position = map_get(&stacks->positions, holding->stack);
        const struct stack_traits *traits = VECTOR_REACH(&stacks->traits, position - 1);
        holding->type = traits->type;
        if (traits->is_host)
            moment->holdings.items[kept++] = *holding;
    }
    moment->holdings.count = kept;
}

static int compare_moments(const void *first, const void *second)
{
    const struct moment *a = first;
    const struct moment *b = second;
    int order = compare_numbers(a->time, b->time);
    order = order ? order : a->is_sampled - b->is_sampled;
    return order ? order : a->is_peak - b->is_peak;
}

/* The samples have every block, but the peak only those of the window. Among higher samples it would be a dip
 * that never happened, so the highest of them takes its place. */
static void add_peak(struct history *history, struct moment peak, struct recording *recording)
{
    VECTOR_EACH (moment, history) {
        if (moment->time == peak.time && moment->heap == peak.heap) {
            free(moment->holdings.items);
            moment->holdings = peak.holdings;
            moment->is_peak = true;
            return;
        }
    }
    struct moment *highest = NULL;
    VECTOR_EACH (moment, history)
        if (moment->heap > (highest ? highest->heap : peak.heap))
            highest = moment;
    if (highest && recording_is_windowed(recording)) {
        highest->is_peak = true;
        free(peak.holdings.items);
    } else {
        VECTOR_PUSH(history, peak);
    }
}

struct history history_find(struct recording *recording, struct filter *filter, uint32_t process)
{
    const struct process_record *record = recording_process(recording, process);
    struct history history = { 0 };
    struct sampled_stacks stacks = { 0 };
    /* The peak's time comes from a coarser clock than the process's own. */
    uint64_t time = record->peak_time < record->ended ? record->peak_time : record->ended;
    struct moment peak = { time > record->started ? time : record->started, record->peak, .is_peak = true };
    add_samples(&history, recording, filter, process, &stacks);
    read_sites(&peak, recording, filter, process, &stacks);
    VECTOR_EACH (moment, &history)
        apply_traits(moment, &stacks);
    add_peak(&history, peak, recording);
    VECTOR_PUSH(&history, (struct moment){ .time = record->started });
    VECTOR_SORT(&history, compare_moments);
    map_clear(&stacks.positions);
    free(stacks.traits.items);
    return history;
}

static int compare_stacks(const void *first, const void *second)
{
    return compare_numbers(((const struct holding *)first)->stack, ((const struct holding *)second)->stack);
}

static int compare_bytes(const void *first, const void *second)
{
    return compare_numbers(((const struct holding *)second)->bytes, ((const struct holding *)first)->bytes);
}

static void level_peak(struct history *history, size_t most)
{
    VECTOR_EACH (moment, history) {
        if (!moment->is_peak)
            continue;
        VECTOR_SORT(&moment->holdings, compare_stacks);
        size_t stacks = 0;
        VECTOR_EACH (holding, &moment->holdings) {
            if (holding->is_vendors)
                continue;
            if (stacks && moment->holdings.items[stacks - 1].stack == holding->stack)
                moment->holdings.items[stacks - 1].bytes += holding->bytes;
            else
                moment->holdings.items[stacks++] = *holding;
        }
        moment->holdings.count = stacks;
        VECTOR_SORT(&moment->holdings, compare_bytes);
        moment->holdings.count = stacks < most ? stacks : most;
    }
}

bool history_by_line(struct history *history, struct own_code *code, struct filter *filter, uint32_t process)
{
    SCOPED(drop_line_history) struct line_history lines = line_history_find(code, filter, process);
    level_peak(history, lines.times.count ? SIZE_MAX : STACKS_PER_SAMPLE);
    size_t next = 0;
    VECTOR_EACH (moment, history) {
        if (moment->is_peak || !lines.times.count)
            continue;
        moment->holdings.count = 0;
        while (next < lines.times.count && lines.times.items[next] < moment->time)
            next++;
        if (next == lines.times.count || lines.times.items[next] != moment->time)
            continue;
        VECTOR_EACH (course, &lines.courses)
            if (course->space == SPACE_HOST && course->levels[next].live)
                VECTOR_PUSH(&moment->holdings, (struct holding){ course->stack, course->type,
                                                                 .bytes = course->levels[next].live });
    }
    return lines.times.count;
}

void history_thin(struct history *history, size_t most)
{
    size_t stride = history->count / most + 1;
    size_t kept = 0;
    uint64_t highest = 0;
    for (size_t i = 0; i < history->count; i++) {
        struct moment moment = history->items[i];
        highest = moment.highest > highest ? moment.highest : highest;
        if (i % stride && i + 1 < history->count && !moment.is_peak) {
            free(moment.holdings.items);
            continue;
        }
        moment.highest = highest;
        highest = 0;
        history->items[kept++] = moment;
    }
    history->count = kept;
}

void drop_history(struct history *history)
{
    VECTOR_EACH (moment, history)
        free(moment->holdings.items);
    free(history->items);
}
