#include "analysis/leaks/growth.h"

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

/* A program that frees everything before it exits has still grown, so the fall at the end is left out. */
static uint64_t judged_end(struct recording *recording, uint32_t process)
{
    SCOPED(drop_vector) VECTOR(struct sample_record) samples = { 0 };
    struct sample_record sample;
    SCOPED(drop_cursor) struct record_cursor *cursor = RECORDING_READ(recording, &sample, process);
    while (cursor_next(cursor))
        VECTOR_PUSH(&samples, sample);
    if (!samples.count)
        return 0;
    size_t last = samples.count - 1;
    while (last > samples.count - samples.count / 8 &&
           samples.items[last].heap < samples.items[last - 1].heap)
        last--;
    return samples.items[last].time;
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

/* The blocks of one line that a scan found to be held from another line, or by a root. */
struct link {
    uint64_t holders_line;
    uint32_t holder;
    uint64_t bytes;
    const char *root;
    size_t next; /* Of the same line; from 1. */
};

struct links {
    VECTOR(struct link) list;
    struct map firsts;     /* By line; from 1. */
    struct map numbers;    /* By line and holder's line; from 1. */
    struct map lost, held; /* Bytes, by line. */
};

static void drop_links(struct links *links)
{
    free(links->list.items);
    map_clear(&links->firsts);
    map_clear(&links->numbers);
    map_clear(&links->lost);
    map_clear(&links->held);
}

static struct links read_links(struct own_code *code, struct filter *filter, uint32_t scan,
                               struct arena *arena)
{
    struct links links = { 0 };
    struct leak_record record;
    SCOPED(drop_cursor) struct record_cursor *records = FILTERED_READ(code->recording, filter, &record, scan);
    while (cursor_next(records)) {
        uint64_t line = line_of(code, record.stack);
        bool is_reached = record.kind == LEAK_REACHABLE || record.kind == LEAK_POSSIBLE;
        *map_slot(is_reached ? &links.held : &links.lost, line) += record.bytes + 1;
        if (!is_reached)
            continue;
        uint64_t holders_line = record.holder ? line_of(code, record.holder) : 0;
        uint64_t *number = map_slot(&links.numbers, hash_step(line, holders_line));
        if (!*number) {
            VECTOR_PUSH(&links.list,
                        (struct link){ holders_line, record.holder, .root = arena_text(arena, record.root),
                                       .next = map_get(&links.firsts, line) });
            *number = *map_slot(&links.firsts, line) = links.list.count;
        }
        VECTOR_REACH(&links.list, *number - 1)->bytes += record.bytes + 1;
    }
    return links;
}

/* What holds most of the last line's blocks, apart from the lines that are in the chain already; or NULL. */
static const struct link *main_link(const struct links *links, const uint64_t *chain, size_t length)
{
    const struct link *best = NULL;
    for (size_t number = map_get(&links->firsts, chain[length - 1]); number && number <= links->list.count;) {
        const struct link *link = &links->list.items[number - 1];
        bool in_chain = false;
        for (size_t i = 0; i < length; i++)
            in_chain |= link->holder && link->holders_line == chain[i];
        if (!in_chain && (!best || link->bytes > best->bytes))
            best = link;
        number = link->next;
    }
    return best;
}

static void find_chain(const struct links *links, uint64_t line, struct growing_site *site)
{
    uint64_t chain[GROWTH_MAX_HOLDERS + 1] = { line };
    site->lost = map_get(&links->lost, line) > map_get(&links->held, line);
    while (!site->lost && site->holder_count < GROWTH_MAX_HOLDERS) {
        const struct link *link = main_link(links, chain, site->holder_count + 1);
        site->root = link && link->root ? link->root : site->root;
        if (!link || !link->holder)
            return;
        memmove(site->holders + 1, site->holders, site->holder_count++ * sizeof *site->holders);
        site->holders[0] = link->holder;
        chain[site->holder_count] = link->holders_line;
    }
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
    uint64_t end = judged_end(code->recording, process->id);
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
    if (!scan || first == growth->sites.count)
        return;
    SCOPED(drop_links) struct links links = read_links(code, filter, scan, &growth->arena);
    for (size_t i = first; i < growth->sites.count; i++)
        find_chain(&links, line_of(code, growth->sites.items[i].stack), &growth->sites.items[i]);
}

static int compare_gains(const void *first, const void *second)
{
    const struct growing_site *a = first;
    const struct growing_site *b = second;
    return compare_numbers(b->trend.gained, a->trend.gained);
}

struct growth growth_find(struct own_code *code, struct filter *filter, uint32_t process, uint32_t scan)
{
    struct growth growth = { 0 };
    struct process_record record;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(code->recording, &record, process);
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
    free(growth->sites.items);
    free(growth->caches.items);
    arena_clear(&growth->arena);
}
