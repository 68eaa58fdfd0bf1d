/* The page's tables of processes and of ranks, as `top --by process` and `top --by rank` have them. */
#include "base/scoped.h"
#include "views/format/frames.h"
#include "views/profile/ranks.h"
#include "views/report/page.h"

enum { PROCESSES_PER_METRIC = 500 };

static struct top_rows find_processes(const struct comparison *alone)
{
    struct view *view = alone->views[SIDE_NEW];
    struct top_query query = { .keys = { KEY_PROCESS }, .key_count = 1, .sort = METRIC_ALLOCATED };
    return top_find(&view->code, view->filter, &query, &alone->leaks[SIDE_NEW]);
}

/* The zeros of a process that was killed, or not tracked, mean nothing. */
static bool is_known(const struct process_record *process, enum metric metric)
{
    return metric == METRIC_LEAKED ? process->scan || process->ending == ENDING_EXEC : process->tracked;
}

static json_t *known_metrics(const struct process_record *process, const uint64_t *metrics)
{
    json_t *figures = page_metrics(metrics);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (!metrics[metric] && !is_known(process, metric))
            json_object_set_new(figures, metric_names[metric], json_null());
    return figures;
}

static json_t *describe_process(struct page *page, const struct top_row *row)
{
    const struct process_record *process = recording_process(page->view->code.recording, row->process);
    bool is_replaced = process->ending == ENDING_EXEC;
    return json_pack("{so so ss sb so}", "image", json_figure(row->process), "name",
                     page_process_label(page, row->process), "ending",
                     is_replaced ? "called exec" : format_ending(process).text, "isSuccess",
                     is_replaced || (process->ending == ENDING_EXIT && !process->status), "totals",
                     known_metrics(process, row->metrics));
}

void page_add_processes(struct page *page, const struct comparison *alone)
{
    size_t count = alone->totals[SIDE_NEW].overview.processes;
    if (count < 2 || count == page->ranks.count)
        return;
    SCOPED(drop_vector) struct top_rows rows = find_processes(alone);
    SCOPED(drop_memory) bool *chosen = page_choose_top_rows(&rows, PROCESSES_PER_METRIC);
    json_t *list = json_array();
    for (size_t i = 0; i < rows.count; i++)
        if (chosen[i])
            json_array_append_new(list, describe_process(page, &rows.items[i]));
    page_set(page, "processes", page_listing(list, rows.count));
}

struct rank_totals {
    uint64_t metrics[METRIC_COUNT];
    uint64_t largest; /* The peak heap of its largest process, which is what the summary compares. */
};

static json_t *describe_rank(struct recording *recording, uint32_t rank, const struct rank_ending *ending,
                             const struct rank_totals *totals)
{
    return json_pack("{so so ss sb so so}", "rank", json_figure(rank), "host",
                     json_printable(recording_rank(recording, ending->program)->host), "ending",
                     ending->phrase.text, "isSuccess", ending->is_success, "largest",
                     json_figure(totals->largest), "totals",
                     known_metrics(recording_process(recording, ending->program), totals->metrics));
}

static json_t *describe_spreads(struct page *page, const struct rank_ending *endings,
                                const struct rank_totals *totals)
{
    json_t *spreads = json_object();
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        SCOPED(drop_vector) struct rank_values known = { 0 };
        for (size_t i = 0; i < page->ranks.count; i++) {
            uint64_t value = metric == METRIC_PEAK ? totals[i].largest : totals[i].metrics[metric];
            if (value || is_known(recording_process(page->view->code.recording, endings[i].program), metric))
                VECTOR_PUSH(&known, (struct rank_value){ page->ranks.items[i].rank, value });
        }
        struct spread spread = known.count ? spread_of(&known) : (struct spread){ 0 };
        json_object_set_new(spreads, metric_names[metric], page_spread(&spread));
    }
    return spreads;
}

void page_add_ranks(struct page *page, const struct comparison *alone)
{
    struct recording *recording = page->view->code.recording;
    const struct rank_values *ranks = &page->ranks;
    if (!ranks->count)
        return;
    SCOPED(drop_memory) struct rank_totals *totals = xcalloc(ranks->count, sizeof *totals);
    SCOPED(drop_vector) struct top_rows processes = find_processes(alone);
    VECTOR_EACH (row, &processes) {
        const struct rank_value *rank = rank_value_of(ranks, recording, row->process);
        if (!rank)
            continue;
        struct rank_totals *sum = &totals[rank - ranks->items];
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            sum->metrics[metric] += row->metrics[metric];
        uint64_t peak =
            page->view->filter ? row->metrics[METRIC_PEAK] : recording_process(recording, row->process)->peak;
        sum->largest = peak > sum->largest ? peak : sum->largest;
    }
    SCOPED(drop_memory) struct rank_ending *endings = rank_endings_find(recording, ranks);
    json_t *rows = json_array();
    for (size_t i = 0; i < ranks->count; i++)
        json_array_append_new(rows, describe_rank(recording, ranks->items[i].rank, &endings[i], &totals[i]));
    json_t *listing = page_listing(rows, ranks->count);
    json_object_set_new(listing, "spreads", describe_spreads(page, endings, totals));
    page_set(page, "ranks", listing);
}
