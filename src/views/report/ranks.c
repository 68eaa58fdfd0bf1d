/* The page's table of a parallel job's ranks. */
#include "views/profile/ranks.h"

#include "base/scoped.h"
#include "views/report/page.h"

/* By rank. The caller frees them. A peak is that of the rank's largest process, as in the summary. */
static struct top_row *find_totals(struct view *view, const struct rank_values *ranks,
                                   const struct leak_list *lost)
{
    struct top_row *totals = xcalloc(ranks->count, sizeof *totals);
    struct top_query query = { .keys = { KEY_PROCESS, KEY_SPACE }, .key_count = 2, .has_every_leak = true };
    SCOPED(drop_vector) struct top_rows parts = top_find(&view->code, view->filter, &query, lost);
    VECTOR_EACH (part, &parts) {
        const struct rank_value *rank = rank_value_of(ranks, view->code.recording, part->process);
        for (enum metric metric = 0; rank && metric < METRIC_COUNT; metric++) {
            uint64_t *total = &totals[rank - ranks->items].metrics[metric];
            if (metric != METRIC_PEAK)
                *total += part->metrics[metric];
            else if (part->space == SPACE_HOST && part->metrics[metric] > *total)
                *total = part->metrics[metric];
        }
    }
    return totals;
}

/* The zeros of a rank that was killed, or not tracked, would make it the outlier. */
static bool is_known(struct recording *recording, const struct rank_ending *ending, enum metric metric)
{
    const struct process_record *program = recording_process(recording, ending->program);
    return metric == METRIC_LEAKED ? program->scan : program->tracked;
}

void page_add_ranks(struct page *page, const struct leak_list *lost)
{
    struct recording *recording = page->view->code.recording;
    SCOPED(drop_vector) struct rank_values ranks = ranks_to_compare(page->view);
    if (!ranks.count)
        return;
    SCOPED(drop_memory) struct top_row *totals = find_totals(page->view, &ranks, lost);
    SCOPED(drop_memory) struct rank_ending *endings = rank_endings_find(recording, &ranks);
    json_t *rows = json_array();
    for (size_t i = 0; i < ranks.count; i++) {
        json_t *figures = page_metrics(totals[i].metrics);
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            if (!is_known(recording, &endings[i], metric))
                json_object_set_new(figures, metric_names[metric], json_null());
        json_array_append_new(
            rows, json_pack("{so so ss sb so}", "rank", json_figure(ranks.items[i].rank), "host",
                            json_printable(recording_rank(recording, endings[i].program)->host), "ending",
                            endings[i].phrase.text, "isSuccess", endings[i].is_success, "totals", figures));
    }
    json_t *spreads = json_object();
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        SCOPED(drop_vector) struct rank_values known = { 0 };
        for (size_t i = 0; i < ranks.count; i++)
            if (is_known(recording, &endings[i], metric))
                VECTOR_PUSH(&known, (struct rank_value){ ranks.items[i].rank, totals[i].metrics[metric] });
        struct spread spread = known.count ? spread_of(&known) : (struct spread){ 0 };
        json_object_set_new(spreads, metric_names[metric], page_spread(&spread));
    }
    page_set(page, "ranks",
             json_pack("{so so so}", "rows", rows, "count", json_figure(ranks.count), "spreads", spreads));
}
