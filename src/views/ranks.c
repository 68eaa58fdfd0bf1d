#include "views/ranks.h"

#include "base/scoped.h"
#include "base/sort.h"
#include "views/units.h"

struct rank_values ranks_to_compare(const struct view *view)
{
    struct rank_values ranks = ranks_find(view->code.recording);
    if (ranks.count < 2 || (view->filter && view->filter->query->patterns[FILTER_RANK].count))
        ranks.count = 0;
    return ranks;
}

void declare_spread_columns(struct table_view *table, bool as_text)
{
    table_column(table, as_text ? "least" : "rank_least");
    table_column(table, as_text ? "median" : "rank_median");
    table_column(table, as_text ? "most" : "rank_most");
    table_column(table, "outlier");
}

void add_spread_cells(struct table_view *table, const struct spread *spread, bool is_count)
{
    const uint64_t values[] = { spread->least, spread->median, spread->most };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        (is_count ? table_count : table_size)(table, values[i]);
    if (spread->has_outlier)
        table_integer(table, spread->outlier);
    else
        table_text(table, NULL);
}

void print_spread(struct printer *printer, const struct spread *spread)
{
    if (spread->least == spread->most)
        print(printer, STYLE_PLAIN, "%s in each", format_size(spread->most).text);
    else
        print(printer, STYLE_PLAIN, "%s to %s, median %s", format_size(spread->least).text,
              format_size(spread->most).text, format_size(spread->median).text);
    if (spread->has_outlier)
        print(printer, STYLE_WARNING, "; outlier: rank %u", spread->outlier);
    print_end(printer);
}

void print_rank_summary(struct view *view, const struct leak_list *leaks)
{
    struct recording *recording = view->code.recording;
    SCOPED(drop_vector) struct rank_values ranks = ranks_find(recording);
    if (ranks.count < 2 || view->filter)
        return;
    struct process_record process;
    SCOPED(drop_cursor) struct cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
    while (cursor_next(processes)) {
        struct rank_value *rank = rank_value_of(&ranks, recording, process.id);
        if (rank && process.peak > rank->value)
            rank->value = process.peak;
    }
    struct spread peaks = spread_of(&ranks);
    print(view->printer, STYLE_PLAIN, "  %-11s peaks of ", format_counted(ranks.count, "rank").text);
    print_spread(view->printer, &peaks);

    VECTOR_EACH (rank, &ranks)
        rank->value = 0;
    for (const struct leak *leak = leaks->rows.items; leak && leak < leaks->rows.items + leaks->rows.count;
         leak++) {
        struct rank_value *rank = rank_value_of(&ranks, recording, leak->process);
        if (rank && !leak->hidden_by)
            rank->value += leak->bytes;
    }
    struct spread lost = spread_of(&ranks);
    if (lost.most) {
        print(view->printer, STYLE_PLAIN, "  %-11s leaks of ", "");
        print_spread(view->printer, &lost);
    }
}

static uint64_t likeness(const struct leak *leak)
{
    uint64_t key = hash_step(hash_step(hash_step(leak->kind, leak->stack), leak->type), leak->phase);
    return hash_text(hash_step(key, leak->is_unreleased), leak->hidden_by);
}

static int compare_likeness(const void *first, const void *second)
{
    return compare_numbers(likeness(first), likeness(second));
}

struct spread *join_ranks(struct recording *recording, struct leak_list *leaks)
{
    SCOPED(drop_vector) struct rank_values ranks = ranks_find(recording);
    if (ranks.count < 2)
        return NULL;
    SCOPED(drop_vector) VECTOR(struct spread) found = { 0 };
    SCOPED(map_clear) struct map positions = { 0 };
    VECTOR_SORT(&leaks->rows, compare_likeness);
    for (size_t next = 0; next < leaks->rows.count;) {
        struct leak sum = leaks->rows.items[next];
        sum.bytes = sum.blocks = sum.held.bytes = sum.held.blocks = 0;
        VECTOR_EACH (rank, &ranks)
            rank->value = 0;
        for (; next < leaks->rows.count && likeness(&leaks->rows.items[next]) == likeness(&sum); next++) {
            const struct leak *part = &leaks->rows.items[next];
            struct rank_value *rank = rank_value_of(&ranks, recording, part->process);
            if (rank)
                rank->value += part->bytes;
            sum.bytes += part->bytes;
            sum.blocks += part->blocks;
            sum.held =
                (struct amount){ sum.held.bytes + part->held.bytes, sum.held.blocks + part->held.blocks };
        }
        leaks->rows.items[found.count] = sum;
        VECTOR_PUSH(&found, spread_of(&ranks));
        *map_slot(&positions, likeness(&sum)) = found.count;
    }
    leaks->rows.count = found.count;
    leaks_sort_largest_first(leaks);
    struct spread *spreads = xcalloc(found.count + 1, sizeof *spreads);
    for (size_t i = 0; i < found.count; i++)
        spreads[i] = found.items[map_get(&positions, likeness(&leaks->rows.items[i])) - 1];
    return spreads;
}
