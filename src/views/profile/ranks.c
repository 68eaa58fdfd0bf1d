#include "views/profile/ranks.h"

#include "base/scoped.h"
#include "base/sort.h"
#include "views/format/frames.h"
#include "views/run/usage.h"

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

/* "2", "2 and 3" or "2, 3, 5, 8 and 12 more". */
static struct figure list_outliers(const struct spread *spread)
{
    SCOPED(drop_text) struct text list = { 0 };
    for (size_t i = 0; i < spread->outlier_count && i < OUTLIERS_NAMED; i++)
        text_format(&list, "%s%u",
                    !i                              ? ""
                    : i + 1 < spread->outlier_count ? ", "
                                                    : " and ",
                    spread->outliers[i]);
    if (spread->outlier_count > OUTLIERS_NAMED)
        text_format(&list, " and %zu more", spread->outlier_count - OUTLIERS_NAMED);
    return figure_of("%s", text_string(&list));
}

struct figure format_outliers(const struct spread *spread)
{
    return figure_of("%s %.70s", spread->outlier_count > 1 ? "outliers: ranks" : "outlier: rank",
                     list_outliers(spread).text);
}

void add_spread_cells(struct table_view *table, const struct spread *spread, bool is_count, bool as_text)
{
    const uint64_t values[] = { spread->least, spread->median, spread->most };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        (is_count ? table_count : table_size)(table, values[i]);
    if (!spread->outlier_count)
        table_text(table, NULL);
    else if (as_text)
        table_figure(table, list_outliers(spread).text);
    else
        table_integer(table, *spread->outliers);
}

void print_spread(struct printer *printer, const struct spread *spread)
{
    if (spread->least == spread->most)
        print(printer, STYLE_PLAIN, "%s in each", format_size(spread->most).text);
    else
        print(printer, STYLE_PLAIN, "%s to %s, median %s", format_size(spread->least).text,
              format_size(spread->most).text, format_size(spread->median).text);
    if (spread->outlier_count)
        print(printer, STYLE_WARNING, "; %s", format_outliers(spread).text);
    print_end(printer);
}

struct rank_ending *rank_endings_find(struct recording *recording, const struct rank_values *ranks)
{
    struct rank_ending *endings = xcalloc(ranks->count + 1, sizeof *endings);
    struct process_record process;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
    while (cursor_next(processes)) {
        const struct rank_value *rank = rank_value_of(ranks, recording, process.id);
        struct rank_ending *ending = rank ? &endings[rank - ranks->items] : NULL;
        const struct process_record *last = recording_process(recording, ending ? ending->program : 0);
        if (ending && (!last->id || (last->ending == ENDING_EXEC && last->pid == process.pid)))
            *ending = (struct rank_ending){ process.id, format_ending(&process),
                                            process.ending == ENDING_EXIT && !process.status };
    }
    struct usage_record usage;
    SCOPED(drop_cursor) struct record_cursor *usages = RECORDING_READ(recording, &usage, EVERY_OWNER);
    while (cursor_next(usages)) {
        const struct rank_value *rank = rank_value_of(ranks, recording, usage.process);
        if (rank && usage.hit) {
            endings[rank - ranks->items].phrase = figure_of("%s", usage_phrase(&usage));
            endings[rank - ranks->items].is_success = false;
        }
    }
    return endings;
}

/* The heading has only the first rank's ending. */
static void print_failures(struct view *view, const struct rank_values *ranks,
                           const struct rank_ending *endings)
{
    SCOPED(map_clear) struct map counts = { 0 };
    for (size_t i = 0; i < ranks->count; i++)
        *map_slot(&counts, hash_text(0, endings[i].phrase.text)) += !endings[i].is_success;
    for (size_t i = 0; i < ranks->count; i++) {
        uint64_t *count = map_slot(&counts, hash_text(0, endings[i].phrase.text));
        if (*count)
            print_line(view->printer, STYLE_BAD, "  %-11s rank %u %s%s", "", ranks->items[i].rank,
                       endings[i].phrase.text,
                       *count > 1 ? figure_of("; likewise %s", format_counted(*count - 1, "other").text).text
                                  : "");
        *count = 0;
    }
}

void print_rank_summary(struct view *view, const struct leak_list *leaks)
{
    struct recording *recording = view->code.recording;
    SCOPED(drop_vector) struct rank_values ranks = ranks_find(recording);
    if (ranks.count < 2 || view->filter)
        return;
    struct process_record process;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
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
        if (rank && !leak->hidden_by && leak_kinds(leak) & LEAKS_CERTAIN)
            rank->value += leak->bytes;
    }
    SCOPED(drop_memory) struct rank_ending *endings = rank_endings_find(recording, &ranks);
    SCOPED(drop_vector) struct rank_values scanned = { 0 };
    for (size_t i = 0; i < ranks.count; i++)
        if (ranks.items[i].value || recording_process(recording, endings[i].program)->scan)
            VECTOR_PUSH(&scanned, ranks.items[i]);
    struct spread lost = scanned.count ? spread_of(&scanned) : (struct spread){ 0 };
    if (lost.most) {
        print(view->printer, STYLE_PLAIN, "  %-11s leaks of ", "");
        print_spread(view->printer, &lost);
    }
    print_failures(view, &ranks, endings);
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
