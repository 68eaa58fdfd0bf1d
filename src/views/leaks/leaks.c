/* memloupe leaks. */
#include "analysis/leaks/leak_lines.h"
#include "base/scoped.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/gpu/gpu.h"
#include "views/leaks/findings.h"
#include "views/leaks/misuse.h"
#include "views/owners/owners.h"
#include "views/profile/ranks.h"
#include "views/run/notices.h"
#include "views/valgrind/entries.h"

static void print_table(struct view *view, const struct leak_list *leaks, unsigned kinds)
{
    static const char *const columns[] = { "pid",  "kind",  "space",     "bytes",   "blocks",
                                           "type", "phase", "hidden_by", "preview", "root",
                                           "rank", "ring",  "owners",    "stack" };
    SCOPED(drop_holder_index)
    struct holder_index index = { .query = { .code = &view->code, .filter = view->filter } };
    struct table_view *table = table_start(view->printer, view->format, &view->code);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
    SCOPED(arena_clear) struct arena names = { 0 };
    size_t left = view_shown(view, leaks->rows.count);
    for (size_t i = 0; left && i < leaks->rows.count; i++) {
        const struct leak *leak = &leaks->rows.items[i];
        if (!(kinds & leak_kinds(leak)))
            continue;
        left--;
        table_integer(table, recording_process(view->code.recording, leak->process)->pid);
        table_text(table, leak_kind_names[leak->kind]);
        table_text(table, space_names[leak->space]);
        table_size(table, leak->bytes);
        table_count(table, leak->blocks);
        table_text(table, recording_type(view->code.recording, leak->type)->name);
        table_text(table, recording_phase(view->code.recording, leak->phase)->name);
        table_text(table, leak->hidden_by);
        table_text(table, leak->preview);
        SCOPED(drop_holdings) struct holdings holdings = { 0 };
        holdings_add_leak(&holdings, &index, leak);
        table_text(table, leak->root ? holdings_root(&holdings, leak->root, &names) : NULL);
        const struct rank_record *rank = recording_rank(view->code.recording, leak->process);
        if (rank->process)
            table_integer(table, rank->rank);
        else
            table_text(table, NULL);
        table_list(table, lines_json(leak->ring));
        table_list(table, holdings.held.count ? holdings_json(&holdings) : json_null());
        table_stack(table, leak->stack);
    }
    table_finish(table);
}

static void print_what_it_holds(struct printer *printer, const struct leak *leak)
{
    if (leak->held.blocks)
        print(printer, STYLE_PLAIN, ", holding %s more in %s", format_size(leak->held.bytes).text,
              format_counted(leak->held.blocks, "block").text);
}

static void print_heading(struct view *view, const struct leak_line *line, bool name_process)
{
    struct printer *printer = view->printer;
    const struct leak *leak = &line->sum;
    SCOPED(drop_memory) char *blocks = blocks_label(view->code.recording, leak);
    if (leak->bytes || leak->space == SPACE_HOST)
        print(printer, STYLE_STRONG, "%s in ", format_size(leak->bytes).text);
    print(printer, STYLE_STRONG, "%s ", blocks);
    if (leak->type)
        print(printer, STYLE_STRONG, leak->space == SPACE_HOST ? "of %s " : "for %s ",
              type_label(view->code.recording, leak->type));
    if (leak->is_unreleased)
        print(printer, STYLE_BAD, "%s", gpu_leak_phrase(leak));
    else
        print(printer, leak_kind_style(leak->kind), "%s", leak_kind_phrases[leak->kind]);
    print_what_it_holds(printer, leak);
    if (line->stacks.count > 1)
        print(printer, STYLE_PLAIN, ", through %s", format_counted(line->stacks.count, "stack").text);
    SCOPED(drop_memory) char *process = process_label(view->code.recording, leak->process);
    if (name_process && line->processes > 1)
        print(printer, STYLE_FAINT, "  [%s, and %s]", process,
              format_counted(line->processes - 1, "other").text);
    else if (name_process)
        print(printer, STYLE_FAINT, "  [%s]", process);
    static const char *const states[] = { "", ", paused", ", before the reset" };
    const struct phase_record *phase = recording_phase(view->code.recording, leak->phase);
    if (leak->phase && phase->name)
        print(printer, STYLE_FAINT, "  [phase %s%s]", phase->name, states[phase->state]);
    if (leak->hidden_by)
        print(printer, STYLE_FAINT, "  [hidden by %s]", leak->hidden_by);
    print_end(printer);
}

/* `spreads` is as from join_ranks. */
static void print_example(struct view *view, const struct leak_stack *stack, bool has_siblings,
                          const struct spread *spreads)
{
    struct printer *printer = view->printer;
    const struct leak *leak = &stack->sum;
    if (has_siblings) {
        SCOPED(drop_memory) char *blocks = blocks_label(view->code.recording, leak);
        print(printer, STYLE_PLAIN, "  %s in %s", format_size(leak->bytes).text, blocks);
        print_what_it_holds(printer, leak);
        print_line(printer, STYLE_PLAIN, ":");
    }
    if (spreads) {
        print(printer, STYLE_PLAIN, "  by rank: ");
        print_spread(printer, &spreads[stack->first]);
    }
    if (leak->preview && view->shows_contents)
        print_line(printer, STYLE_PLAIN, "  starts with \"%s\"", leak->preview);
    view_place(view, leak->stack);
    print_stack(printer, &view->code, leak->stack);
}

/* The same wherever the ring is entered. */
static uint64_t ring_key(const struct leak *leak)
{
    uint64_t key = 0;
    for (const char *at = leak->ring; *at; at++)
        key += hash_step(0, (unsigned char)*at);
    return key;
}

/* A ring that is shown with the blocks that are lost first is not repeated for the others. A recording
 * without a tree of owners knows only where some chain of pointers starts. */
static void print_cause(struct view *view, const struct leak_line *line, struct holder_index *index,
                        const struct map *leading_rings)
{
    SCOPED(drop_holdings) struct holdings holdings = { 0 };
    const struct leak *on_ring = NULL;
    VECTOR_EACH (stack, &line->stacks) {
        holdings_add_leak(&holdings, index, &stack->sum);
        if (!on_ring && stack->sum.ring &&
            !(stack->sum.kind == LEAK_INDIRECT && map_get(leading_rings, ring_key(&stack->sum))))
            on_ring = &stack->sum;
    }
    print_holdings(view->printer, &holdings, false);
    if (!holdings.held.count && line->sum.root)
        print_line(view->printer, STYLE_PLAIN, "  Reachable from %s", line->sum.root);
    if (on_ring) {
        SCOPED(drop_memory) char *ring = ring_label(on_ring);
        print(view->printer, STYLE_WARNING, "  A cycle: ");
        print_wrapped(view->printer, STYLE_PLAIN, "%s.", ring);
    }
}

static void print_examples(struct view *view, const struct leak_line *line, size_t most,
                           const struct spread *spreads)
{
    uint64_t bytes_left = line->sum.bytes;
    for (size_t i = 0; i < line->stacks.count && i < most; i++) {
        print_example(view, &line->stacks.items[i], line->stacks.count > 1, spreads);
        bytes_left -= line->stacks.items[i].sum.bytes;
    }
    if (line->stacks.count > most)
        print_line(view->printer, STYLE_FAINT, "  ... and %s through %s; --all-stacks shows each.",
                   format_size(bytes_left).text,
                   format_counted(line->stacks.count - most, "more stack").text);
}

/* Returns the kinds that it showed. */
static unsigned print_leaks(struct view *view, struct leak_list *leaks, unsigned kinds,
                            const struct leaks_options *options, bool name_process)
{
    unsigned vendor_kinds = !view->rules->vendor.shown ? 0 : options->kinds ? kinds : LEAKS_ALL;
    bool is_one_rank = view->filter && view->filter->query->patterns[FILTER_RANK].count;
    SCOPED(drop_memory) struct spread *spreads = is_one_rank ? NULL : join_ranks(view->code.recording, leaks);
    SCOPED(drop_leak_lines) struct leak_lines grouped = { 0 };
    SCOPED(map_clear) struct map leading_rings = { 0 };
    for (size_t i = 0; i < leaks->rows.count; i++) {
        const struct leak *leak = &leaks->rows.items[i];
        if (leak->is_vendors ? !(vendor_kinds & leak_kinds(leak))
                             : !(kinds & leak_kinds(leak)) || (leak->hidden_by && !options->show_hidden))
            continue;
        if (!leak->is_doubtful || leak->is_vendors || options->kinds)
            leak_lines_add(&grouped, &view->code, leaks, i);
        if (leak->ring && leak->kind == LEAK_DEFINITE)
            *map_slot(&leading_rings, ring_key(leak)) = true;
    }
    leak_lines_sort(&grouped);
    SCOPED(drop_holder_index)
    struct holder_index index = { .query = { .code = &view->code, .filter = view->filter } };
    unsigned shown = 0;
    size_t count = grouped.lines.count;
    for (size_t i = 0; i < view_shown(view, count); i++) {
        const struct leak_line *line = &grouped.lines.items[i];
        print_heading(view, line, name_process && !spreads);
        print_examples(view, line, options->all_stacks ? SIZE_MAX : LEAK_LINE_EXAMPLES, spreads);
        print_cause(view, line, &index, &leading_rings);
        print_end(view->printer);
        shown |= line->sum.is_unreleased ? 0 : LEAK_BIT(line->sum.kind);
    }
    if (view_shown(view, count) < count)
        print_line(view->printer, STYLE_FAINT, "... and %s more; --limit 0 shows all.",
                   format_count(count - view->limit).text);
    return shown;
}

static void print_legend(struct printer *printer, unsigned kinds)
{
    static const char *const meanings[] = {
        [LEAK_DEFINITE] = "nothing points to these blocks any more.",
        [LEAK_INDIRECT] = "only lost blocks point to them; fix those first.",
        [LEAK_POSSIBLE] = "pointers lead only into their middle, perhaps by chance.",
    };
    for (size_t kind = 0; kind < COUNT_OF(meanings); kind++)
        if (kinds & LEAK_BIT(kind))
            print_line(printer, STYLE_FAINT, "  %s: %s", leak_kind_phrases[kind], meanings[kind]);
}

static void print_text(struct view *view, struct leak_list *leaks, const struct bad_call_list *calls,
                       const struct leaks_options *options, unsigned kinds)
{
    struct recording *recording = view->code.recording;
    struct overview overview = { .processes = 1, .scanned = 1 };
    if (!options->scan)
        overview = overview_find(recording);
    for (size_t i = 0; i < calls->rows.count; i++) {
        if (!calls->rows.items[i].suppression || options->show_hidden) {
            print_bad_call(view, &calls->rows.items[i].record, overview.processes > 1);
            print_end(view->printer);
        }
    }
    if (!options->scan)
        print_crashes(view, 0);
    unsigned shown = print_leaks(view, leaks, kinds, options, overview.processes > 1);
    print_leak_verdict(view->printer, recording, leaks, &overview);
    print_legend(view->printer, shown);
    print_doubtful_total(view->printer, leaks,
                         options->kinds & LEAK_BIT(LEAK_POSSIBLE) ? "" : " (--kinds possible lists them)");
    print_leak_caveats(view->printer, recording, leaks, &overview);
    const struct amount *reachable = &leaks->totals[LEAK_REACHABLE];
    if (reachable->blocks)
        print_line(view->printer, STYLE_PLAIN, "Still reachable, so not lost: %s in %s%s.",
                   format_size(reachable->bytes).text, format_counted(reachable->blocks, "block").text,
                   kinds & LEAK_BIT(LEAK_REACHABLE) ? "" : " (--kinds all lists them)");
    print_gpu_pools(view, leaks);
    print_vendor_total(view, leaks, options->scan);
    print_coverage(view);
    print_notices(view, recording_scan(recording, options->scan)->process, false);
}

void view_leaks(struct view *view, const struct leaks_options *options)
{
    struct recording *recording = view->code.recording;
    uint32_t process = recording_scan(recording, options->scan)->process;
    struct leak_query query = { .process = process, .scan = options->scan, .kinds = LEAKS_ALL };
    SCOPED(drop_leak_list) struct leak_list leaks = leaks_find(recording, view->filter, view->rules, &query);
    SCOPED(drop_bad_call_list) struct bad_call_list calls = { 0 };
    bad_calls_find(&calls, recording, view->filter, view->rules, process, 0);
    if (options->as_suppressions) {
        leaks_sort_largest_first(&leaks);
        print_suppression_file(view->printer, recording, &leaks, options->kinds ? options->kinds : LEAKS_LOST,
                               &calls);
    } else if (view->format == FORMAT_TEXT) {
        leaks_sort_largest_first(&leaks);
        print_text(view, &leaks, &calls, options,
                   options->kinds ? options->kinds
                                  : LEAKS_LOST | LEAK_BIT(LEAK_UNSCANNED) | view->rules->errors.kinds);
    } else {
        /* A row shows only its own bytes, so it is ranked by them. */
        VECTOR_EACH (leak, &leaks.rows)
            leak->held = (struct amount){ 0 };
        leaks_sort_largest_first(&leaks);
        print_table(view, &leaks, options->kinds ? options->kinds : LEAKS_ALL);
    }
    view->errors = leaks_count_errors(&leaks) + bad_calls_count(&calls);
}
