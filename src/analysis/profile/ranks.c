#include "analysis/profile/ranks.h"

#include "base/scoped.h"
#include "base/sort.h"

static int compare_ranks(const void *first, const void *second)
{
    return compare_numbers(((const struct rank_value *)first)->rank,
                           ((const struct rank_value *)second)->rank);
}

static int compare_values(const void *first, const void *second)
{
    int order = compare_numbers(((const struct rank_value *)first)->value,
                                ((const struct rank_value *)second)->value);
    return order ? order : compare_ranks(first, second);
}

struct rank_values ranks_find(struct recording *recording)
{
    struct rank_values ranks = { 0 };
    SCOPED(map_clear) struct map seen = { 0 };
    struct rank_record record;
    SCOPED(drop_cursor) struct record_cursor *records = RECORDING_READ(recording, &record, EVERY_OWNER);
    while (cursor_next(records))
        if (!(*map_slot(&seen, record.rank))++)
            VECTOR_PUSH(&ranks, (struct rank_value){ .rank = record.rank });
    VECTOR_SORT(&ranks, compare_ranks);
    return ranks;
}

struct rank_value *rank_value_of(const struct rank_values *ranks, struct recording *recording,
                                 uint32_t process)
{
    const struct rank_record *record = recording_rank(recording, process);
    return record->process && ranks->count
               ? bsearch(&(struct rank_value){ .rank = record->rank }, ranks->items, ranks->count,
                         sizeof *ranks->items, compare_ranks)
               : NULL;
}

struct spread spread_of(const struct rank_values *values)
{
    size_t count = values->count;
    SCOPED(drop_memory)
    struct rank_value *sorted = memcpy(xcalloc(count, sizeof *sorted), values->items, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_values);
    struct spread spread = { sorted->value, sorted[(count - 1) / 2].value, .most = sorted[count - 1].value };
    /* By the complement of the distance, so that the farthest come first. */
    for (struct rank_value *rank = sorted; rank < sorted + count; rank++)
        rank->value = UINT64_MAX - (rank->value > spread.median ? rank->value - spread.median
                                                                : spread.median - rank->value);
    qsort(sorted, count, sizeof *sorted, compare_values);
    for (size_t i = 0; i < count && UINT64_MAX - sorted[i].value > spread.median / 2; i++)
        if (spread.outlier_count++ < OUTLIERS_NAMED)
            spread.outliers[i] = sorted[i].rank;
    return spread;
}

static int compare_groups(const void *first, const void *second)
{
    return compare_numbers(((const struct top_row *)first)->outer_key,
                           ((const struct top_row *)second)->outer_key);
}

struct spread *top_spreads(struct own_code *code, struct filter *filter, const struct top_query *query,
                           const struct leak_list *leaks, const struct rank_values *ranks,
                           const struct top_row *rows, size_t count)
{
    struct top_query by_rank = *query;
    by_rank.keys[by_rank.key_count++] = KEY_RANK;
    SCOPED(drop_vector) struct top_rows parts = top_find(code, filter, &by_rank, leaks);
    VECTOR_SORT(&parts, compare_groups);
    SCOPED(map_clear) struct map firsts = { 0 };
    for (size_t i = parts.count; i--;)
        *map_slot(&firsts, parts.items[i].outer_key) = i + 1;
    struct spread *spreads = xcalloc(count + 1, sizeof *spreads);
    for (size_t i = 0; i < count; i++) {
        VECTOR_EACH (rank, ranks)
            rank->value = 0;
        for (size_t next = map_get(&firsts, rows[i].key) - 1;
             next < parts.count && parts.items[next].outer_key == rows[i].key; next++) {
            struct rank_value *rank = rank_value_of(ranks, code->recording, parts.items[next].process);
            if (rank)
                rank->value += parts.items[next].metrics[query->sort];
        }
        spreads[i] = spread_of(ranks);
    }
    return spreads;
}
