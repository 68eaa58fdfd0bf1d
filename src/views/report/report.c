#include "analysis/profile/overview.h"
#include "base/scoped.h"
#include "views/format/frames.h"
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
    struct recording *recording = comparison->views[side]->code.recording;
    const struct run_totals *totals = &comparison->totals[side];
    const struct overview *overview = &totals->overview;
    const struct process_record *program = recording_process(recording, overview->program);
    const struct run_record *run = recording_run(recording);
    const char *hit = usage_hit_phrase(recording);
    return json_pack("{so so so so so so so so so so sb sb sb sb sb}", "command",
                     json_printable(run->command ? run->command : "?"), "version",
                     json_printable(run->version), "date", json_figure(run->date), "ending",
                     json_string(hit ? hit : format_ending(program).text), "duration",
                     json_figure(program->ended), "processes", json_figure(overview->processes), "totals",
                     page_metrics(totals->values), "peakError", json_figure(totals->peak_error), "resident",
                     json_figure(recording_process(recording, overview->largest)->peak_resident), "known",
                     known_metrics(overview), "isTracked", overview->tracked > 0, "isPartial",
                     overview->partial, "isEstimated", overview->sample_interval > 0, "isWindowed",
                     recording_is_windowed(recording), "isFiltered", comparison->views[side]->filter != NULL);
}

static char *finish(struct page *page, const struct comparison *comparison)
{
    page_set(page, "run", describe_run(comparison, SIDE_NEW));
    page_add_flames(page, comparison);
    page_add_sources(page);
    /* Last, since they name the modules that were shown without source lines. */
    struct printer notes = page_printer();
    struct printer *printer = page->view->printer;
    page->view->printer = &notes;
    if (comparison->views[SIDE_OLD])
        print_comparison_caveats(&notes, comparison);
    print_notices(page->view, EVERY_OWNER, false);
    page->view->printer = printer;
    page_set(page, "notes", page_lines(&notes));
    return page_finish(page);
}

char *report_page(struct view *view, const struct page_options *options)
{
    SCOPED(drop_comparison) struct comparison alone = comparison_make(NULL, view);
    struct page page = page_start(view, options);
    page_add_leaks(&page);
    page_add_owners(&page);
    page_add_tables(&page, &alone.leaks[SIDE_NEW]);
    page_add_ranks(&page, &alone.leaks[SIDE_NEW]);
    page_add_timelines(&page);
    page_add_gpu(&page);
    page_add_heat(&page);
    return finish(&page, &alone);
}

char *report_comparison_page(const struct comparison *comparison, const struct page_options *options)
{
    struct page page = page_start(comparison->views[SIDE_NEW], options);
    page_set(&page, "oldRun", describe_run(comparison, SIDE_OLD));
    page_add_changes(&page, comparison);
    return finish(&page, comparison);
}
