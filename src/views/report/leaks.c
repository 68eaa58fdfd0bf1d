/* The page's leaks, bad calls and growing sites. */
#include "analysis/leaks/growth.h"
#include "base/scoped.h"
#include "views/format/frames.h"
#include "views/gpu/gpu.h"
#include "views/leaks/findings.h"
#include "views/leaks/misuse.h"
#include "views/owners/owners.h"
#include "views/profile/ranks.h"
#include "views/report/page.h"

enum { MOST_LOST = 1000, MOST_OTHERS = 200, MOST_BAD_CALLS = 200, MOST_GROWING = 20 };

static json_t *process_of(struct recording *recording, uint32_t process)
{
    SCOPED(drop_memory) char *label = process_label(recording, process);
    return json_printable(label);
}

static json_t *describe_leak(struct page *page, struct holder_index *index, const struct leak *leak,
                             const struct spread *spread)
{
    struct recording *recording = page->view->code.recording;
    SCOPED(drop_holdings) struct holdings holdings = { 0 };
    holdings_add_leak(&holdings, index, leak);
    SCOPED(drop_memory) char *ring = leak->ring ? ring_label(leak) : NULL;
    return json_pack("{so sb ss ss ss so so so so so so so so so so}", "ring", json_printable(ring), "isLost",
                     leak_is_lost(leak) && !leak->hidden_by, "kind",
                     leak->is_unreleased ? "unreleased" : leak_kind_names[leak->kind], "phrase",
                     leak->is_unreleased ? "never freed" : leak_kind_phrases[leak->kind], "space",
                     space_names[leak->space], "bytes", json_figure(leak->bytes), "blocks",
                     json_figure(leak->blocks), "held", json_figure(leak->held.bytes), "type",
                     json_printable(recording_type(recording, leak->type)->name), "preview",
                     json_printable(page->options->with_contents ? leak->preview : NULL), "root",
                     json_printable(holdings_main_path(&holdings, leak->root)), "hiddenBy",
                     json_printable(leak->hidden_by), "process", process_of(recording, leak->process),
                     "stack", page_stack(page, leak->stack), "spread", page_spread(spread));
}

static void add_leaks(struct page *page)
{
    struct recording *recording = page->view->code.recording;
    SCOPED(drop_leak_list)
    struct leak_list leaks = leaks_find(recording, page->view->filter, page->view->rules,
                                        &(struct leak_query){ .kinds = LEAKS_ALL });
    struct overview overview = overview_find(recording);
    struct printer verdict = page_printer();
    print_leak_verdict(&verdict, recording, &leaks, &overview);
    print_doubtful_total(&verdict, &leaks, "");
    print_leak_caveats(&verdict, recording, &leaks, &overview);

    leaks_sort_largest_first(&leaks);
    SCOPED(drop_vector) struct rank_values ranks = ranks_to_compare(page->view);
    SCOPED(drop_memory) struct spread *spreads = ranks.count ? join_ranks(recording, &leaks) : NULL;
    json_t *rows = json_array();
    SCOPED(drop_holder_index)
    struct holder_index index = { .query = { .code = &page->view->code, .filter = page->view->filter } };
    size_t lost = 0;
    size_t others = 0;
    /* Each has its own limit, so that much reachable memory cannot push a small leak off the page. */
    VECTOR_EACH (leak, &leaks.rows)
        if (!leak->is_vendors &&
            (leak_is_lost(leak) && !leak->hidden_by ? lost++ < MOST_LOST : others++ < MOST_OTHERS))
            json_array_append_new(
                rows, describe_leak(page, &index, leak, spreads ? &spreads[leak - leaks.rows.items] : NULL));
    page_set(page, "leaks",
             json_pack("{so so so so}", "rows", rows, "count", json_figure(lost + others), "lostCount",
                       json_figure(lost), "verdict", page_lines(&verdict)));
}

static json_t *describe_bad_call(struct page *page, const struct bad_call_record *call)
{
    SCOPED(drop_memory) char *explanation = bad_call_explanation(page->view->code.recording, call);
    return json_pack("{ss so sb so so so so}", "phrase", bad_call_phrase(call->kind), "explanation",
                     json_printable(explanation), "isAtOnce", call->found == FOUND_AT_ONCE, "count",
                     json_figure(call->count), "stack", page_stack(page, call->stack), "allocatedBy",
                     page_stack(page, call->allocated_by), "freedBy",
                     page_stack(page, call->found == FOUND_AT_FREE ? call->stack : call->freed_by));
}

static void add_bad_calls(struct page *page)
{
    struct recording *recording = page->view->code.recording;
    SCOPED(drop_bad_call_list) struct bad_call_list calls = { 0 };
    bad_calls_find(&calls, recording, page->view->filter, page->view->rules, EVERY_OWNER, 0);
    json_t *rows = json_array();
    VECTOR_EACH (call, &calls.rows)
        if (!call->suppression && json_array_size(rows) < MOST_BAD_CALLS)
            json_array_append_new(rows, describe_bad_call(page, &call->record));
    page_set(page, "badCalls",
             json_pack("{so so}", "rows", rows, "count", json_figure(bad_calls_count(&calls))));
}

static void add_growth(struct page *page)
{
    SCOPED(drop_growth)
    struct growth growth = growth_find(&page->view->code, page->view->filter, EVERY_OWNER, 0);
    json_t *rows = json_array();
    VECTOR_EACH (site, &growth.sites)
        if (json_array_size(rows) < MOST_GROWING)
            json_array_append_new(
                rows, json_pack("{so so so sb so so}", "gained", json_figure(site->trend.gained), "from",
                                json_figure(site->trend.from), "until", json_figure(site->trend.until),
                                "isLost", site->lost, "root", json_printable(site->holder), "stack",
                                page_stack(page, site->stack)));
    page_set(page, "growth",
             json_pack("{so so sb}", "rows", rows, "count", json_figure(growth.sites.count), "isJudged",
                       growth.judged > 0));
}

void page_add_leaks(struct page *page)
{
    add_leaks(page);
    add_bad_calls(page);
    add_growth(page);
}
