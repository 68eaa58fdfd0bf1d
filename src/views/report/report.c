#include "analysis/profile/overview.h"
#include "base/scoped.h"
#include "views/format/frames.h"
#include "views/profile/ranks.h"
#include "views/report/page.h"
#include "views/run/notices.h"
#include "views/run/usage.h"

static json_t *known_metrics(const struct overview *overview)
{
    json_t *names = json_array();
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (overview_knows(overview, metric))
            json_array_append_new(names, json_string(metric_names[metric]));
    return names;
}

static json_t *describe_run(const struct comparison *comparison, enum side side)
{
    const struct view *view = comparison->views[side];
    struct recording *recording = view->code.recording;
    const struct run_totals *totals = &comparison->totals[side];
    const struct overview *overview = &totals->overview;
    const struct process_record *program = recording_process(recording, overview->program);
    const struct run_record *run = recording_run(recording);
    const char *hit = view->filter && view->filter->only_count ? NULL : usage_hit_phrase(recording);
    return json_pack("{so so so so so so so so so sb sb sb sb sb}", "command",
                     json_printable(run->command ? run->command : "?"), "date", json_figure(run->date),
                     "ending", json_string(hit ? hit : format_ending(program).text), "duration",
                     json_figure(program->ended), "processes", json_figure(overview->processes), "totals",
                     page_metrics(totals->values), "peakError", json_figure(totals->peak_error), "resident",
                     json_figure(recording_process(recording, overview->largest)->peak_resident), "known",
                     known_metrics(overview), "isTracked", overview->tracked > 0, "isPartial",
                     overview->partial, "isEstimated", overview->sample_interval > 0, "isWindowed",
                     recording_is_windowed(recording), "isFiltered", view->filter != NULL);
}

static void describe_scope(struct page *page, const struct comparison *alone)
{
    const struct overview *overview = &alone->totals[SIDE_NEW].overview;
    page_set(page, "run", describe_run(alone, SIDE_NEW));
    page_add_leaks(page, overview);
    page_add_errors(page);
    page_add_growth(page);
    page_add_owners(page);
    page_add_resident(page);
    page_add_tables(page, alone);
    page_add_timelines(page, overview);
    page_add_gpu(page);
    page_add_heat(page);
    page_add_flames(page, alone);
}

static void describe_part(struct page *page)
{
    SCOPED(drop_comparison) struct comparison alone = comparison_make(NULL, page->view);
    describe_scope(page, &alone);
}

static char *finish(struct page *page, const struct comparison *comparison)
{
    page_add_sources(page);
    /* Last, since they name the modules that were shown without source lines. */
    struct printer *usual = page_start_lines(page);
    if (comparison->views[SIDE_OLD])
        print_comparison_caveats(page->view->printer, comparison);
    print_notices(page->view, EVERY_OWNER, false);
    json_object_set_new(page->data, "notes", page_take_lines(page, usual));
    return page_finish(page);
}

char *report_page(struct view *view, const struct page_options *options)
{
    SCOPED(drop_comparison) struct comparison alone = comparison_make(NULL, view);
    struct page page = page_start(view, options);
    page.ranks = ranks_to_compare(view);
    describe_scope(&page, &alone);
    page_add_processes(&page, &alone);
    page_add_ranks(&page, &alone);
    page_add_parts(&page, describe_part);
    return finish(&page, &alone);
}

char *report_comparison_page(const struct comparison *comparison, const struct page_options *options)
{
    struct page page = page_start(comparison->views[SIDE_NEW], options);
    page_set(&page, "run", describe_run(comparison, SIDE_NEW));
    page_set(&page, "oldRun", describe_run(comparison, SIDE_OLD));
    page_add_changes(&page, comparison);
    page_add_flames(&page, comparison);
    return finish(&page, comparison);
}
