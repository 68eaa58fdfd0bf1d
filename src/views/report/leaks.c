/* The page's leaks, by line and in the order of `memloupe leaks`. */
#include "analysis/leaks/leak_lines.h"
#include "base/scoped.h"
#include "views/gpu/gpu.h"
#include "views/leaks/findings.h"
#include "views/owners/owners.h"
#include "views/profile/ranks.h"
#include "views/report/page.h"

enum { FEWEST_LOST = 30, MOST_LOST = 1000, FEWEST_OTHERS = 10, MOST_OTHERS = 200 };

struct leak_lister {
    struct page *page;
    const struct leak_list *leaks;
    const struct spread *spreads; /* As from join_ranks. */
    struct holder_index index;
    json_t *rows;
};

static bool is_lost(const struct leak *leak)
{
    return leak_is_lost(leak) && !leak->hidden_by;
}

static json_t *describe_example(struct leak_lister *lister, const struct leak_stack *stack)
{
    struct page *page = lister->page;
    const struct leak *leak = &stack->sum;
    return json_pack("{so so so so so}", "bytes", json_figure(leak->bytes), "blocks",
                     json_figure(leak->blocks), "preview",
                     json_printable(page->options->with_contents ? leak->preview : NULL), "stack",
                     page_stack(page, leak->stack), "spread",
                     page_spread(lister->spreads ? &lister->spreads[stack->first] : NULL));
}

static void add_cause(struct leak_lister *lister, const struct leak_line *line, json_t *row)
{
    SCOPED(drop_holdings) struct holdings holdings = { 0 };
    const struct leak *on_ring = NULL;
    VECTOR_EACH (stack, &line->stacks) {
        holdings_add_leak(&holdings, &lister->index, &stack->sum);
        on_ring = on_ring || !stack->sum.ring ? on_ring : &stack->sum;
    }
    SCOPED(drop_memory) char *ring = on_ring ? ring_label(on_ring) : NULL;
    json_object_set_new(row, "ring", json_printable(ring));
    json_object_set_new(row, "holders", page_holdings(lister->page, &holdings, line->sum.root, false));
}

static json_t *describe_line(struct leak_lister *lister, const struct leak_line *line)
{
    struct page *page = lister->page;
    struct recording *recording = page->view->code.recording;
    const struct leak *leak = &line->sum;
    json_t *examples = json_array();
    for (size_t i = 0; i < line->stacks.count && i < LEAK_LINE_EXAMPLES; i++)
        json_array_append_new(examples, describe_example(lister, &line->stacks.items[i]));
    json_t *row = json_pack(
        "{sb ss ss ss so so so so so so so so so so}", "isLost", is_lost(leak), "kind",
        leak->is_unreleased ? "unreleased" : leak_kind_names[leak->kind], "phrase",
        leak->is_unreleased ? gpu_leak_phrase(leak) : leak_kind_phrases[leak->kind], "space",
        space_names[leak->space], "bytes", json_figure(leak->bytes), "blocks", json_figure(leak->blocks),
        "held", json_figure(leak->held.bytes), "heldBlocks", json_figure(leak->held.blocks), "type",
        json_printable(recording_type(recording, leak->type)->name), "phase",
        json_printable(leak->phase ? recording_phase(recording, leak->phase)->name : NULL), "hiddenBy",
        json_printable(leak->hidden_by), "process",
        lister->spreads ? json_null() : page_process_label(page, leak->process), "processes",
        json_figure(line->processes), "stacks", page_listing(examples, line->stacks.count));
    add_cause(lister, line, row);
    return row;
}

/* Returns how many lines there are. */
static size_t add_lines(struct leak_lister *lister, bool of_lost, size_t most)
{
    SCOPED(drop_leak_lines) struct leak_lines grouped = { 0 };
    for (size_t i = 0; i < lister->leaks->rows.count; i++) {
        const struct leak *leak = &lister->leaks->rows.items[i];
        if (!leak->is_vendors && is_lost(leak) == of_lost)
            leak_lines_add(&grouped, &lister->page->view->code, lister->leaks, i);
    }
    leak_lines_sort(&grouped);
    for (size_t i = 0; i < grouped.lines.count && i < most; i++)
        json_array_append_new(lister->rows, describe_line(lister, &grouped.lines.items[i]));
    return grouped.lines.count;
}

static json_t *describe_verdict(struct page *page, const struct leak_list *leaks,
                                const struct overview *of_scope)
{
    struct view *view = page->view;
    struct recording *recording = view->code.recording;
    /* The user's filters hide blocks, but not that some process was never checked. */
    struct overview overview =
        view->filter && !view->filter->only_count ? overview_find(recording) : *of_scope;
    struct printer *usual = page_start_lines(page);
    print_leak_verdict(view->printer, recording, leaks, &overview);
    print_doubtful_total(view->printer, leaks, "");
    print_leak_caveats(view->printer, recording, leaks, &overview);
    return page_take_lines(page, usual);
}

json_t *page_holdings(struct page *page, const struct holdings *holdings, const char *root, bool with_lost)
{
    struct printer *usual = page_start_lines(page);
    print_holdings(page->view->printer, holdings, with_lost);
    if (!holdings->held.count && root)
        print_line(page->view->printer, STYLE_PLAIN, "Reachable from %s", root);
    return page_take_lines(page, usual);
}

void page_add_leaks(struct page *page, const struct overview *overview)
{
    struct view *view = page->view;
    SCOPED(drop_leak_list)
    struct leak_list leaks = leaks_find(view->code.recording, view->filter, view->rules,
                                        &(struct leak_query){ .kinds = LEAKS_ALL });
    json_t *verdict = describe_verdict(page, &leaks, overview);
    leaks_sort_largest_first(&leaks);
    SCOPED(drop_memory)
    struct spread *spreads = page->ranks.count ? join_ranks(view->code.recording, &leaks) : NULL;
    struct leak_lister lister = {
        page, &leaks, spreads, { .query = { .code = &view->code, .filter = view->filter } }, json_array()
    };
    /* Each has its own limit, so that much reachable memory cannot push a small leak off the page. */
    size_t lost = add_lines(&lister, true, page_room(page, FEWEST_LOST, MOST_LOST));
    size_t others = add_lines(&lister, false, page_room(page, FEWEST_OTHERS, MOST_OTHERS));
    drop_holder_index(&lister.index);
    page_set(page, "leaks",
             json_pack("{so so so sb so}", "rows", lister.rows, "count", json_figure(lost + others),
                       "lostCount", json_figure(lost), "hasHidden", leaks.hidden_lost.blocks > 0, "verdict",
                       verdict));
}
