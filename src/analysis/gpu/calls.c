#include "analysis/gpu/calls.h"

#include "analysis/profile/top.h"
#include "base/scoped.h"
#include "base/sort.h"

struct grouping {
    struct own_code *code;
    struct filter *filter;
    struct gpu_sites sites;
    struct map by_line, by_stack; /* To positions, from 1. */
};

static struct gpu_site *site_of(struct grouping *grouping, uint32_t stack)
{
    uint64_t *known = map_slot(&grouping->by_stack, stack);
    if (!*known) {
        struct stack_walk walk = recording_walk(grouping->code->recording, stack);
        const struct stack_frame *first = stack_walk_next(&walk);
        struct gpu_site site = { .function =
                                     first && first->location.function ? first->location.function : "?",
                                 .place = own_code_frame(grouping->code, stack),
                                 .stack = stack };
        uint64_t *number = map_slot(&grouping->by_line, hash_text(line_key(site.place), site.function));
        if (!*number) {
            VECTOR_PUSH(&grouping->sites, site);
            *number = grouping->sites.count;
        }
        *known = *number;
    }
    return &grouping->sites.items[*known - 1];
}

/* Of the first calls of several stacks and threads, only the earliest stays apart. */
static void add_calls(struct durations *durations, const struct gpu_call_record *record)
{
    bool is_earliest = !durations->calls || record->first_at < durations->first_at;
    if (durations->calls) {
        uint64_t later = is_earliest ? durations->first : record->first;
        VECTOR_PUSH(&durations->bins, (struct duration_bin){ later, 1 });
        durations->total += later;
    }
    if (is_earliest) {
        durations->first = record->first;
        durations->first_at = record->first_at;
    }
    durations->calls += record->calls;
    durations->total += record->total;
}

static void read_calls(struct grouping *grouping)
{
    struct gpu_call_record call;
    SCOPED(drop_cursor)
    struct record_cursor *calls =
        FILTERED_READ(grouping->code->recording, grouping->filter, &call, EVERY_OWNER);
    while (cursor_next(calls)) {
        if (!call.calls || call.measure >= MEASURE_COUNT)
            continue;
        struct gpu_site *site = site_of(grouping, call.stack);
        site->purpose = call.purpose;
        add_calls(&site->measures[call.measure], &call);
        if (call.measure == MEASURE_HOST) {
            site->calls += call.calls;
            site->bytes += call.bytes;
            site->pageable += call.pageable;
            grouping->sites.is_timed = true;
        }
    }
    struct gpu_duration_record bin;
    SCOPED(drop_cursor)
    struct record_cursor *bins =
        FILTERED_READ(grouping->code->recording, grouping->filter, &bin, EVERY_OWNER);
    while (cursor_next(bins)) {
        if (bin.measure >= MEASURE_COUNT)
            continue;
        struct durations *durations = &site_of(grouping, bin.stack)->measures[bin.measure];
        VECTOR_PUSH(&durations->bins, (struct duration_bin){ bin.nanoseconds, bin.calls });
    }
}

static void read_allocations(struct grouping *grouping)
{
    struct site_record record;
    SCOPED(drop_cursor)
    struct record_cursor *records =
        FILTERED_READ(grouping->code->recording, grouping->filter, &record, EVERY_OWNER);
    while (cursor_next(records)) {
        if (record.space == SPACE_HOST || !record.allocated)
            continue;
        struct gpu_site *site = site_of(grouping, record.stack);
        site->calls += record.allocations;
        site->bytes += record.allocated;
    }
}

static int compare_bins(const void *first, const void *second)
{
    return compare_numbers(((const struct duration_bin *)first)->nanoseconds,
                           ((const struct duration_bin *)second)->nanoseconds);
}

static uint64_t percentile(const struct durations *durations, unsigned percent)
{
    uint64_t count = 0;
    VECTOR_EACH (bin, &durations->bins)
        count += bin->calls;
    uint64_t seen = 0;
    VECTOR_EACH (bin, &durations->bins)
        if ((seen += bin->calls) * 100 >= count * percent)
            return bin->nanoseconds;
    return 0;
}

static int compare_sites(const void *first, const void *second)
{
    const struct gpu_site *a = first;
    const struct gpu_site *b = second;
    int order = compare_numbers(b->measures[MEASURE_HOST].total, a->measures[MEASURE_HOST].total);
    order = order ? order : compare_numbers(b->measures[MEASURE_HOST].first, a->measures[MEASURE_HOST].first);
    order = order ? order : compare_numbers(b->bytes, a->bytes);
    return order ? order : compare_numbers(a->stack, b->stack);
}

bool gpu_was_used(struct recording *recording, struct filter *filter)
{
    struct gpu_context_record context;
    struct gpu_call_record call;
    SCOPED(drop_cursor)
    struct record_cursor *contexts = FILTERED_READ(recording, filter, &context, EVERY_OWNER);
    SCOPED(drop_cursor) struct record_cursor *calls = FILTERED_READ(recording, filter, &call, EVERY_OWNER);
    return cursor_next(contexts) || cursor_next(calls);
}

struct gpu_sites gpu_sites_find(struct own_code *code, struct filter *filter)
{
    struct grouping grouping = { .code = code, .filter = filter };
    read_calls(&grouping);
    if (!grouping.sites.is_timed)
        read_allocations(&grouping);
    VECTOR_EACH (site, &grouping.sites) {
        for (struct durations *measure = site->measures; measure < site->measures + MEASURE_COUNT;
             measure++) {
            VECTOR_SORT(&measure->bins, compare_bins);
            measure->median = percentile(measure, 50);
            measure->percentile_99 = percentile(measure, 99);
        }
    }
    VECTOR_SORT(&grouping.sites, compare_sites);
    map_clear(&grouping.by_line);
    map_clear(&grouping.by_stack);
    return grouping.sites;
}

void drop_gpu_sites(struct gpu_sites *sites)
{
    VECTOR_EACH (site, sites)
        for (size_t measure = 0; measure < MEASURE_COUNT; measure++)
            free(site->measures[measure].bins.items);
    free(sites->items);
}
