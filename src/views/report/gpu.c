/* The page's GPU memory, calls and findings. */
#include "views/gpu/gpu.h"

#include "base/scoped.h"
#include "views/report/page.h"

enum { MOST_CALLS = 500, MOST_FINDINGS = 20 };

static json_t *median_of(const struct durations *durations)
{
    return !durations->calls ? json_null()
                             : json_figure(durations->calls > 1 ? durations->median : durations->first);
}

static json_t *describe_call(struct page *page, const struct gpu_site *site)
{
    const struct durations *host = &site->measures[MEASURE_HOST];
    return json_pack("{so so so so so so so so so}", "name", json_printable(site->function), "calls",
                     json_figure(site->calls), "bytes", json_figure(site->bytes), "total",
                     host->calls ? json_figure(host->first + host->total) : json_null(), "host",
                     median_of(host), "slow",
                     host->calls > 1 ? json_figure(host->percentile_99) : json_null(), "queue",
                     median_of(&site->measures[MEASURE_QUEUE]), "device",
                     median_of(&site->measures[MEASURE_DEVICE]), "stack", page_stack(page, site->stack));
}

static json_t *describe_contexts(struct recording *recording, struct filter *filter)
{
    json_t *list = json_array();
    struct gpu_context_record context;
    SCOPED(drop_cursor)
    struct record_cursor *contexts = FILTERED_READ(recording, filter, &context, EVERY_OWNER);
    while (cursor_next(contexts))
        json_array_append_new(list,
                              json_pack("{so so ss so so so so}", "api", json_printable(context.api), "name",
                                        json_printable(context.name), "space", space_names[context.space],
                                        "allocations", json_figure(context.allocations), "allocated",
                                        json_figure(context.allocated), "peak", json_figure(context.peak),
                                        "live", json_figure(context.live + context.taken)));
    return list;
}

void page_add_gpu(struct page *page)
{
    if (!gpu_was_used(page->view->code.recording, page->view->filter))
        return;
    SCOPED(drop_gpu_sites) struct gpu_sites sites = gpu_sites_find(&page->view->code, page->view->filter);
    json_t *calls = json_array();
    for (size_t i = 0; i < sites.count && i < MOST_CALLS; i++)
        json_array_append_new(calls, describe_call(page, &sites.items[i]));

    SCOPED(drop_vector) struct gpu_findings findings = gpu_findings_find(&sites);
    json_t *advice = json_array();
    for (size_t i = 0; i < findings.count && i < MOST_FINDINGS; i++) {
        struct gpu_finding_words words = gpu_finding_words(&findings.items[i]);
        json_array_append_new(advice, json_pack("{ss so ss so}", "title", words.title, "evidence",
                                                json_printable(words.evidence), "remedy", words.remedy,
                                                "stack", page_stack(page, findings.items[i].site->stack)));
        free(words.evidence);
    }
    page_set(page, "gpu",
             json_pack("{s{so so} s{so so} so sb}", "calls", "rows", calls, "count", json_figure(sites.count),
                       "findings", "rows", advice, "count", json_figure(findings.count), "contexts",
                       describe_contexts(page->view->code.recording, page->view->filter), "isTimed",
                       sites.is_timed));
}
