/* The page's GPU memory, calls and findings, with the columns and the order of `memloupe gpu`. */
#include "views/gpu/gpu.h"

#include "base/scoped.h"
#include "views/report/page.h"

#include <inttypes.h>

enum { FEWEST_ROWS = 20, MOST_ROWS = 500 };

static json_t *time_if(bool is_known, uint64_t nanoseconds)
{
    return is_known ? json_figure(nanoseconds) : json_null();
}

static json_t *median_of(const struct durations *durations)
{
    return time_if(durations->calls, durations->calls > 1 ? durations->median : durations->first);
}

static json_t *describe_call(struct page *page, const struct gpu_site *site)
{
    const struct durations *host = &site->measures[MEASURE_HOST];
    return json_pack("{so so so so so so so so so}", "name", json_printable(site->function), "calls",
                     json_figure(site->calls), "bytes", json_figure(site->bytes), "first",
                     time_if(host->calls, host->first), "host", time_if(host->calls > 1, host->median),
                     "slow", time_if(host->calls > 1, host->percentile_99), "queue",
                     median_of(&site->measures[MEASURE_QUEUE]), "device",
                     median_of(&site->measures[MEASURE_DEVICE]), "stack", page_stack(page, site->stack));
}

static json_t *describe_finding(struct page *page, const struct gpu_finding *finding)
{
    struct gpu_finding_words words = gpu_finding_words(finding);
    SCOPED(drop_memory) char *evidence = words.evidence;
    /* The device's own work would remain, however well the calls were batched. */
    uint64_t needed = finding->kind == FINDING_OVERHEAD ? finding->device : 0;
    return json_pack("{ss so ss so so}", "title", words.title, "evidence", json_printable(evidence), "remedy",
                     words.remedy, "gain", time_if(finding->host > needed, finding->host - needed), "stack",
                     page_stack(page, finding->site->stack));
}

static json_t *describe_context(struct page *page, const struct gpu_context_record *context)
{
    SCOPED(drop_memory) char *handle = context->handle ? xasprintf("0x%" PRIx64, context->handle) : NULL;
    return json_pack(
        "{so so si so so ss so so so so so}", "process", page_process_label(page, context->process), "api",
        json_printable(context->api), "device", context->device, "name", json_printable(context->name),
        "context", json_printable(handle), "space", space_names[context->space], "allocations",
        json_figure(context->allocations), "allocated", json_figure(context->allocated), "peak",
        json_figure(context->peak), "live", json_figure(context->live), "taken", json_figure(context->taken));
}

static json_t *describe_contexts(struct page *page, size_t room)
{
    json_t *rows = json_array();
    size_t count = 0;
    struct gpu_context_record context;
    SCOPED(drop_cursor)
    struct record_cursor *contexts =
        FILTERED_READ(page->view->code.recording, page->view->filter, &context, EVERY_OWNER);
    while (cursor_next(contexts))
        if (count++ < room)
            json_array_append_new(rows, describe_context(page, &context));
    return page_listing(rows, count);
}

void page_add_gpu(struct page *page)
{
    if (!gpu_was_used(page->view->code.recording, page->view->filter))
        return;
    size_t room = page_room(page, FEWEST_ROWS, MOST_ROWS);
    SCOPED(drop_gpu_sites) struct gpu_sites sites = gpu_sites_find(&page->view->code, page->view->filter);
    json_t *calls = json_array();
    for (size_t i = 0; i < sites.count && i < room; i++)
        json_array_append_new(calls, describe_call(page, &sites.items[i]));
    SCOPED(drop_vector) struct gpu_findings findings = gpu_findings_find(&sites);
    json_t *advice = json_array();
    for (size_t i = 0; i < findings.count && i < room; i++)
        json_array_append_new(advice, describe_finding(page, &findings.items[i]));
    page_set(page, "gpu",
             json_pack("{so so so sb}", "calls", page_listing(calls, sites.count), "findings",
                       page_listing(advice, findings.count), "contexts", describe_contexts(page, room),
                       "isTimed", sites.is_timed));
}
