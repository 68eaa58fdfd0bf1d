#include "analysis/leaks/growth.h"

#include "base/map.h"
#include "base/scoped.h"
#include "base/sort.h"

/* The run is cut into equal periods. A site grows if its floor, the least that it held in a period, rises
 * from each of the last periods to the next: a floor ignores the blocks that come and go. */
enum {
    PERIODS = 8,
    JUDGED_PERIODS = 5,
    LEAST_GAIN = 4096,
    /* A site is levelling off when its last rise is under this fraction of its mean rise. */
    LEVELLING_DIVISOR = 3,
};

/* An array that doubles when it is full grows in ever rarer jumps, which the periods would miss. */
struct jumps {
    size_t count; /* In a row, with no other change between them. */
    struct sample_site_record last, before_last;
};

enum { LEAST_JUMPS = 3 };

struct history {
    uint32_t stack;
    uint64_t floor[PERIODS], ceiling[PERIODS];
    size_t samples[PERIODS];
    uint64_t last_live;
    struct jumps jumps;
};

struct span {
    uint64_t start, end;
    size_t samples;
};

/* A program that frees everything before it exits has still grown, so the fall at the end is left out. */
static struct span judged_span(struct recording *recording, uint32_t process)
{
    SCOPED(drop_vector) VECTOR(struct sample_record) samples = { 0 };
    struct sample_record sample;
    SCOPED(drop_cursor) struct record_cursor *cursor = RECORDING_READ(recording, &sample, process);
    while (cursor_next(cursor))
        VECTOR_PUSH(&samples, sample);
    if (!samples.count)
        return (struct span){ 0 };
    size_t last = samples.count - 1;
    while (last > samples.count - samples.count / PERIODS &&
           samples.items[last].heap < samples.items[last - 1].heap)
        last--;
    return (struct span){ samples.items[0].time, samples.items[last].time, last + 1 };
}

/* A process with very many stacks has them in only some of its samples. */
static size_t samples_without_stacks(struct recording *recording, uint32_t process, const struct span *span)
{
    size_t with_stacks = 0;
    uint64_t last_time = UINT64_MAX;
    struct sample_site_record site;
    SCOPED(drop_cursor) struct record_cursor *sites = RECORDING_READ(recording, &site, process);
    while (cursor_next(sites)) {
        with_stacks += site.time != last_time && site.time <= span->end;
        last_time = site.time;
    }
    return with_stacks && with_stacks < span->samples ? span->samples - with_stacks : 0;
}

static void note_jump(struct jumps *jumps, uint64_t earlier, const struct sample_site_record *site)
{
    if (site->live >= earlier + earlier / 3 && site->live > earlier) {
        jumps->count += earlier != 0;
        jumps->before_last = jumps->last;
        jumps->last = *site;
    } else if (site->live != earlier) {
        /* A sample may catch the old array and its successor together. */
        jumps->count = site->live > jumps->before_last.live && site->live < earlier ? jumps->count : 0;
        jumps->last.live = site->live;
    }
}

/* If it is still being filled at the same pace, the next jump is not due yet. */
static bool is_between_jumps(const struct jumps *jumps, const struct span *span)
{
    if (jumps->count < LEAST_JUMPS || jumps->last.live < jumps->before_last.live + LEAST_GAIN)
        return false;
    double factor = (double)jumps->last.live / (double)jumps->before_last.live;
    return (double)(span->end - jumps->last.time) <=
           factor * (double)(jumps->last.time - jumps->before_last.time);
}

static void note(struct history *history, const struct sample_site_record *site, const struct span *span)
{
    size_t period = (site->time - span->start) / ((span->end - span->start) / PERIODS + 1);
    if (!history->samples[period]++ || site->live < history->floor[period])
        history->floor[period] = site->live;
    if (site->live > history->ceiling[period])
        history->ceiling[period] = site->live;
    note_jump(&history->jumps, history->last_live, site);
    history->last_live = site->live;
}

/* A stack that is absent from a sample was only not among the largest, so it is judged on the periods since
 * it has been seen throughout. Returns the first of them, or -1 if it does not grow. */
static int grows_since(const struct history *history, const struct span *span)
{
    size_t enough = span->samples / PERIODS / 2;
    int first = PERIODS;
    while (first > PERIODS - JUDGED_PERIODS && history->samples[first - 1] >= enough)
        first--;
    if (first > PERIODS - 3)
        return -1;
    for (int period = first + 1; period < PERIODS; period++)
        if (history->floor[period] <= history->floor[period - 1])
            return -1;
    uint64_t gain = history->floor[PERIODS - 1] - history->floor[first];
    uint64_t least_rise = gain / (uint64_t)(PERIODS - 1 - first) / LEVELLING_DIVISOR;
    bool still_rising = history->floor[PERIODS - 1] - history->floor[PERIODS - 2] >= least_rise &&
                        history->ceiling[PERIODS - 1] >= history->ceiling[PERIODS - 2] + least_rise;
    return gain >= LEAST_GAIN && still_rising ? first : -1;
}

struct holding {
    uint32_t holder;
    uint64_t bytes;
    const char *root;
};

/* What holds most of a stack's blocks, apart from the stacks that are already in the chain. */
static struct holding main_holder(struct recording *recording, uint32_t scan, uint32_t stack,
                                  struct growing_site *site, struct arena *arena)
{
    struct holding best = { 0 };
    uint64_t lost = 0;
    uint64_t held = 0;
    SCOPED(map_clear) struct map totals = { 0 };
    struct leak_record record;
    SCOPED(drop_cursor) struct record_cursor *records = RECORDING_READ(recording, &record, scan);
    while (cursor_next(records)) {
        if (record.stack != stack)
            continue;
        bool reached = record.kind == LEAK_REACHABLE || record.kind == LEAK_POSSIBLE;
        *(reached ? &held : &lost) += record.bytes;
        bool in_chain = record.holder == site->stack;
        for (size_t i = 0; i < site->holder_count; i++)
            in_chain |= record.holder == site->holders[i];
        if (!reached || in_chain)
            continue;
        uint64_t total = *map_slot(&totals, record.holder) += record.bytes + 1;
        if (total > best.bytes)
            best = (struct holding){ record.holder, total, arena_text(arena, record.root) };
    }
    site->lost |= stack == site->stack && lost > held;
    return best;
}

static void find_chain(struct recording *recording, uint32_t scan, struct growing_site *site,
                       struct arena *arena)
{
    for (uint32_t stack = site->stack; stack && site->holder_count < GROWTH_MAX_HOLDERS;) {
        struct holding holding = main_holder(recording, scan, stack, site, arena);
        if (site->lost)
            return;
        site->root = holding.root ? holding.root : site->root;
        stack = holding.holder;
        if (stack) {
            memmove(site->holders + 1, site->holders, site->holder_count++ * sizeof *site->holders);
            site->holders[0] = stack;
        }
    }
}

static void judge_process(struct growth *growth, struct recording *recording, uint32_t process, uint32_t scan)
{
    struct span span = judged_span(recording, process);
    span.samples -= samples_without_stacks(recording, process, &span);
    if (span.samples < GROWTH_LEAST_SAMPLES || span.end < span.start ||
        span.end - span.start < GROWTH_LEAST_TIME)
        return;
    growth->judged++;

    SCOPED(drop_vector) VECTOR(struct history) histories = { 0 };
    SCOPED(map_clear) struct map numbers = { 0 };
    struct sample_site_record sample;
    SCOPED(drop_cursor) struct record_cursor *samples = RECORDING_READ(recording, &sample, process);
    while (cursor_next(samples)) {
        if (sample.time < span.start || sample.time > span.end)
            continue;
        uint64_t *number = map_slot(&numbers, sample.stack);
        *number = *number ? *number : histories.count + 1;
        struct history *history = VECTOR_REACH(&histories, *number - 1);
        history->stack = sample.stack;
        note(history, &sample, &span);
    }
    VECTOR_EACH (history, &histories) {
        struct growing_site site = { .process = process,
                                     .stack = history->stack,
                                     .last_live = history->last_live };
        int first = grows_since(history, &span);
        if (first >= 0) {
            site.first_live = history->floor[first];
            site.duration = (span.end - span.start) / PERIODS * (uint64_t)(PERIODS - first);
        } else if (is_between_jumps(&history->jumps, &span)) {
            site.first_live = history->jumps.before_last.live;
            site.duration = span.end - history->jumps.before_last.time;
        }
        if (!site.duration)
            continue;
        double rate = (double)(site.last_live - site.first_live) / (double)site.duration * 1e9;
        site.bytes_per_second = rate < (double)INT64_MAX ? (uint64_t)rate : INT64_MAX;
        if (scan)
            find_chain(recording, scan, &site, &growth->arena);
        VECTOR_PUSH(&growth->sites, site);
    }
}

static int compare_rates(const void *first, const void *second)
{
    const struct growing_site *a = first;
    const struct growing_site *b = second;
    return compare_numbers(b->bytes_per_second, a->bytes_per_second);
}

struct growth growth_find(struct recording *recording, uint32_t process, uint32_t scan)
{
    struct growth growth = { 0 };
    struct process_record record;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(recording, &record, process);
    while (cursor_next(processes))
        if (record.id &&
            (record.ending == ENDING_RUNNING || record.ended - record.started >= GROWTH_LEAST_TIME))
            judge_process(&growth, recording, record.id, scan ? scan : record.scan);
    VECTOR_SORT(&growth.sites, compare_rates);
    return growth;
}

void drop_growth(struct growth *growth)
{
    free(growth->sites.items);
    arena_clear(&growth->arena);
}
