#include "analysis/leaks/growth.h"

#include "analysis/code/python.h"
#include "analysis/profile/top.h"
#include "base/scoped.h"
#include "base/sort.h"

/* The samples of one line, or of one stack. */
struct series {
    uint32_t stack;
    uint64_t stack_live; /* What decided that this stack stands for the line. */
    VECTOR(uint64_t) times;
    VECTOR(struct line_level) levels;
};

struct all_series {
    VECTOR(struct series) list;
    struct map numbers; /* By line or stack; from 1. */
    size_t samples;
};

static void drop_all_series(struct all_series *all)
{
    VECTOR_EACH (series, &all->list) {
        free(series->times.items);
        free(series->levels.items);
    }
    free(all->list.items);
    map_clear(&all->numbers);
}

static struct series *series_of(struct all_series *all, uint64_t key)
{
    uint64_t *number = map_slot(&all->numbers, key);
    *number = *number ? *number : all->list.count + 1;
    return VECTOR_REACH(&all->list, *number - 1);
}

struct judged_span {
    uint64_t end;
    bool has_shutdown;
    bool lasts_to_shutdown; /* The heap did not fall between `end` and Python's shutdown. */
};

/* A program that frees everything before it exits has still grown, so the fall at the end is left out. So is
 * Python's shutdown, which is long and has flat stretches. */
static struct judged_span find_span(struct recording *recording, uint32_t process)
{
    SCOPED(drop_vector) VECTOR(struct sample_record) samples = { 0 };
    struct sample_record sample = { 0 };
    SCOPED(drop_cursor) struct record_cursor *cursor = RECORDING_READ(recording, &sample, process);
    while (cursor_next(cursor) && !sample.exiting)
        VECTOR_PUSH(&samples, sample);
    if (!samples.count)
        return (struct judged_span){ 0 };
    size_t last = samples.count - 1;
    while (last > samples.count - samples.count / 8 &&
           samples.items[last].heap < samples.items[last - 1].heap)
        last--;
    enum { SLIGHT_FALL_PARTS = 16 };
    uint64_t heap = samples.items[last].heap;
    bool stays = samples.items[samples.count - 1].heap >= heap - heap / SLIGHT_FALL_PARTS;
    return (struct judged_span){ samples.items[last].time, sample.exiting, sample.exiting && stays };
}

static uint64_t line_of(struct own_code *code, uint32_t stack)
{
    return line_key(own_code_frame(code, stack));
}

/* Returns false if the lines are not known. */
static bool read_lines(struct all_series *all, struct own_code *code, struct filter *filter, uint32_t process,
                       uint64_t end)
{
    SCOPED(drop_line_history) struct line_history history = line_history_find(code, filter, process);
    while (all->samples < history.times.count && history.times.items[all->samples] <= end)
        all->samples++;
    for (size_t c = 0; all->samples && c < history.courses.count; c++) {
        const struct line_course *course = &history.courses.items[c];
        struct series *series = series_of(all, line_of(code, course->stack));
        if (course->levels[all->samples - 1].live >= series->stack_live) {
            series->stack = course->stack;
            series->stack_live = course->levels[all->samples - 1].live;
        }
        for (size_t i = 0; i < all->samples; i++) {
            *VECTOR_REACH(&series->times, i) = history.times.items[i];
            struct line_level *sum = VECTOR_REACH(&series->levels, i);
            sum->live += course->levels[i].live;
            sum->replaced += course->levels[i].replaced;
        }
    }
    return history.times.count;
}

/* A stack that is absent from a sample may only not be among the largest. It is judged on the samples that
 * have it, and not at all if the last one lacks it. */
static void read_largest_stacks(struct all_series *all, struct recording *recording, struct filter *filter,
                                uint32_t process, uint64_t end)
{
    uint64_t last_time = UINT64_MAX;
    struct sample_site_record sample;
    SCOPED(drop_cursor) struct record_cursor *samples = FILTERED_READ(recording, filter, &sample, process);
    while (cursor_next(samples) && sample.time <= end) {
        all->samples += sample.time != last_time;
        last_time = sample.time;
        struct series *series = series_of(all, sample.stack);
        series->stack = sample.stack;
        VECTOR_PUSH(&series->times, sample.time);
        VECTOR_PUSH(&series->levels, (struct line_level){ .live = sample.live });
    }
    VECTOR_EACH (series, &all->list)
        if (series->times.items[series->times.count - 1] != last_time)
            series->times.count = 0;
}

/* The largest stack among the own blocks of each row above the main holder. */
static void find_chain(const struct owner_list *list, struct growing_site *site)
{
    for (size_t above = site->holdings.held.items->owner->above;
         above && site->holder_count < GROWTH_MAX_HOLDERS; above = list->rows.items[above - 1].above) {
        VECTOR_EACH (owned, &list->blocks) {
            if (owned->row != above - 1)
                continue;
            memmove(site->holders + 1, site->holders, site->holder_count++ * sizeof *site->holders);
            site->holders[0] = owned->record.stack;
            break;
        }
    }
}

/* What the scan says of one line's blocks. */
struct line_verdict {
    uint64_t lost_bytes, held_bytes;
    const char *root; /* Of the largest group that has one. */
    uint64_t root_bytes;
};

/* Even without a tree of owners, the scan says what is lost, and where some chain to the rest starts. Its
 * records are many, so they are read once for all the sites from `first` on. */
static void read_verdicts(struct growth *growth, uint32_t scan, size_t first)
{
    struct own_code *code = growth->index.query.code;
    struct growing_site *sites = growth->sites.items + first;
    size_t count = growth->sites.count - first;
    SCOPED(drop_memory) struct line_verdict *verdicts = xcalloc(count, sizeof *verdicts);
    SCOPED(map_clear) struct map numbers = { 0 }; /* By line; from 1. */
    for (size_t i = 0; i < count; i++)
        *map_slot(&numbers, line_of(code, sites[i].stack)) = i + 1;

    struct leak_record record;
    SCOPED(drop_cursor)
    struct record_cursor *records = FILTERED_READ(code->recording, growth->index.query.filter, &record, scan);
    while (cursor_next(records)) {
        size_t number = map_get(&numbers, line_of(code, record.stack));
        if (!number)
            continue;
        struct line_verdict *verdict = &verdicts[number - 1];
        *(record.kind <= LEAK_INDIRECT ? &verdict->lost_bytes : &verdict->held_bytes) += record.bytes;
        if (record.root && record.bytes > verdict->root_bytes) {
            verdict->root = arena_text(&growth->arena, record.root);
            verdict->root_bytes = record.bytes;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const struct line_verdict *verdict = &verdicts[map_get(&numbers, line_of(code, sites[i].stack)) - 1];
        sites[i].holdings.lost_bytes = verdict->lost_bytes;
        sites[i].holdings.held_bytes = verdict->held_bytes;
        sites[i].root = verdict->root;
    }
}

static void find_holders(struct growth *growth, uint32_t scan, bool has_shutdown, struct growing_site *site)
{
    struct holdings holdings = { 0 };
    if (holdings_add_line(&holdings, &growth->index, scan, site->stack))
        site->holdings = holdings;
    site->lost = site->holdings.lost_bytes > site->holdings.held_bytes;
    /* If Python freed nearly all of it, what holds the rest is some free list, and not the cause. */
    enum { REMNANT_PARTS = 16 };
    if (has_shutdown && !site->holdings.lost_bytes &&
        site->holdings.held_bytes < site->last_live / REMNANT_PARTS) {
        drop_holdings(&site->holdings);
        site->holdings = (struct holdings){ 0 };
        site->root = NULL;
        return;
    }
    site->holder = site->lost ? NULL : holdings_main_path(&site->holdings, site->root);
    site->root = site->lost ? NULL : holdings_root(&site->holdings, site->root, &growth->arena);
    if (!site->lost && site->holdings.held.count)
        find_chain(holder_index_list(&growth->index, scan), site);
}

/* A server makes a few small tables when each kind of request first comes, however late that is. */
static bool is_made_on_first_use(const struct trend *trend, const struct process_record *process)
{
    enum { FEW_STEPS = 3, SMALL_SHARE = 100 };
    return trend->steps <= FEW_STEPS && trend->gained < process->peak / SMALL_SHARE;
}

static void judge_series(struct growth *growth, const struct process_record *process,
                         const struct series *series)
{
    struct trend trend =
        trend_find(process->started, series->times.items, series->levels.items, series->times.count);
    if (trend.kind == TREND_NONE || is_made_on_first_use(&trend, process))
        return;
    struct own_code *code = growth->index.query.code;
    if (trend.kind == TREND_STOPPED &&
        python_is_importing(code->recording, series->stack, own_code_frame(code, series->stack)))
        return;
    double rate = (double)trend.gained / (double)(trend.until - trend.from) * 1e9;
    struct growing_site site = { .process = process->id,
                                 .stack = series->stack,
                                 .trend = trend,
                                 .last_live = series->levels.items[series->levels.count - 1].live,
                                 .bytes_per_second = rate < (double)INT64_MAX ? (uint64_t)rate : INT64_MAX };
    if (trend.kind == TREND_TURNING)
        VECTOR_PUSH(&growth->caches, site);
    else
        VECTOR_PUSH(&growth->sites, site);
}

static void judge_process(struct growth *growth, struct own_code *code, struct filter *filter,
                          const struct process_record *process, uint32_t scan)
{
    struct judged_span span = find_span(code->recording, process->id);
    uint64_t end = span.end;
    if (end < process->started + GROWTH_LEAST_TIME)
        return;
    SCOPED(drop_all_series) struct all_series all = { 0 };
    bool has_lines = read_lines(&all, code, filter, process->id, end);
    if (!has_lines)
        read_largest_stacks(&all, code->recording, filter, process->id, end);
    if (all.samples && all.samples < GROWTH_LEAST_SAMPLES)
        return;
    growth->judged++;
    growth->only_largest |= !has_lines;

    size_t first = growth->sites.count;
    VECTOR_EACH (series, &all.list)
        judge_series(growth, process, series);
    if (scan && first < growth->sites.count)
        read_verdicts(growth, scan, first);
    for (size_t i = first; i < growth->sites.count; i++) {
        growth->sites.items[i].lasts_to_shutdown = span.lasts_to_shutdown;
        if (scan)
            find_holders(growth, scan, span.has_shutdown, &growth->sites.items[i]);
    }
}

static int compare_gains(const void *first, const void *second)
{
    const struct growing_site *a = first;
    const struct growing_site *b = second;
    return compare_numbers(b->trend.gained, a->trend.gained);
}

struct growth growth_find(struct own_code *code, struct filter *filter, uint32_t process, uint32_t scan)
{
    struct growth growth = { .index.query = { .code = code, .filter = filter } };
    struct process_record record;
    SCOPED(drop_cursor)
    struct record_cursor *processes = FILTERED_READ(code->recording, filter, &record, process);
    while (cursor_next(processes))
        if (record.id &&
            (record.ending == ENDING_RUNNING || record.ended - record.started >= GROWTH_LEAST_TIME))
            judge_process(&growth, code, filter, &record, scan ? scan : record.scan);
    VECTOR_SORT(&growth.sites, compare_gains);
    VECTOR_SORT(&growth.caches, compare_gains);
    return growth;
}

void drop_growth(struct growth *growth)
{
    VECTOR_EACH (site, &growth->sites)
        drop_holdings(&site->holdings);
    drop_holder_index(&growth->index);
    free(growth->sites.items);
    free(growth->caches.items);
    arena_clear(&growth->arena);
}
