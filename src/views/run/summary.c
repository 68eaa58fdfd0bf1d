/* The one screen that ends a run. */
#include "analysis/code/python.h"
#include "analysis/leaks/growth.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "base/unicode.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/gpu/gpu.h"
#include "views/leaks/findings.h"
#include "views/leaks/misuse.h"
#include "views/owners/owners.h"
#include "views/profile/ranks.h"
#include "views/run/notices.h"
#include "views/run/usage.h"

enum {
    MANY_STEPS = 8,
    MAX_HOLDERS = 5,
    FEW_HOLDERS = 3,
    MAX_LEAK_PLACES = 4,
    MAX_BAD_CALLS = 2,
    CRASH_FRAMES = 5,
    MAX_COMMAND = 40,
    MAX_PREVIEW = 24,
    SHORTEST_TYPE = 12,
};

struct summary {
    struct view *view;
    struct printer *printer;
    struct recording *recording;
    struct overview overview;
    struct leak_list leaks;
    struct bad_call_list calls;
    struct growth growth;
    bool has_gpu;
};

static void print_heading(const struct summary *summary)
{
    const char *command = recording_run(summary->recording)->command;
    const struct process_record *program = recording_process(summary->recording, summary->overview.program);
    struct printer *printer = summary->printer;
    command = command ? command : "";
    const char *cut =
        strlen(command) > MAX_COMMAND ? memrchr(command, ' ', MAX_COMMAND) : strchr(command, '\0');
    size_t length = cut ? (size_t)(cut - command) : strcspn(command, " ");
    print(printer, STYLE_STRONG, "memloupe: %.*s%s ", (int)length, command, command[length] ? " ..." : "");
    const char *hit = usage_hit_phrase(summary->recording);
    if (hit)
        print(printer, STYLE_BAD, "%s", hit);
    else
        print(printer, program->ending == ENDING_SIGNAL ? STYLE_BAD : STYLE_PLAIN, "%s",
              program->id ? format_ending(program).text : "ended");
    if (program->ended && !hit)
        print(printer, STYLE_PLAIN, " after %s", format_duration(program->ended).text);
    print_end(printer);
}

static void print_totals(const struct summary *summary)
{
    const struct overview *overview = &summary->overview;
    const struct process_record *largest = recording_process(summary->recording, overview->largest);
    struct printer *printer = summary->printer;
    if (overview->is_inspected) {
        print(printer, STYLE_PLAIN, "  Heap        ");
        print_line(printer, STYLE_STRONG, "%s", format_size(overview->peak).text);
        return;
    }
    print(printer, STYLE_PLAIN, summary->view->filter ? "  At the peak " : "  Peak heap   ");
    const char *about = overview->sample_interval ? "about " : "";
    print(printer, STYLE_STRONG, "%s%s", about, format_size(overview->peak).text);
    if (largest->peak_error && !*about)
        print(printer, STYLE_PLAIN, " (or up to %s more)", format_size(largest->peak_error).text);
    SCOPED(drop_memory) char *label = process_label(summary->recording, overview->largest);
    if (overview->processes > 1)
        print(printer, STYLE_PLAIN, " in %s, the largest of %s", label,
              format_counted(overview->processes, "process").text);
    else if (largest->peak_resident && !usage_find(summary->recording).run)
        print(printer, STYLE_PLAIN, "; %s of RAM in all, counting memloupe's share",
              format_size(largest->peak_resident).text);
    print_end(printer);

    print(printer, STYLE_PLAIN, "  Allocated   %s%s in %s", about, format_size(overview->allocated).text,
          format_counted(overview->allocations, "call").text);
    if (overview->temporary)
        print(printer, STYLE_PLAIN, ", %s of them freed right away",
              format_share(overview->temporary, overview->allocations).text);
    print_end(printer);

    const struct amount *reachable = &summary->leaks.totals[LEAK_REACHABLE];
    if (reachable->blocks)
        print_line(printer, STYLE_PLAIN, "  At the end  %s in %s still reachable, so not lost",
                   format_size(reachable->bytes).text, format_counted(reachable->blocks, "block").text);
}

/* As much of it as the line has room for. */
static void print_type(const struct summary *summary, uint32_t type)
{
    struct printer *printer = summary->printer;
    const char *name = recording_type(summary->recording, type)->name;
    /* What stands for the stack of an inspected block has its type. */
    if (!name || summary->overview.is_inspected)
        return;
    size_t room = printer->column + SHORTEST_TYPE + 2 < printer->width ? printer->width - printer->column - 2
                                                                       : SHORTEST_TYPE;
    size_t length = length_that_fits(name, printed_width(name) <= room ? room : room - strlen("..."));
    print(printer, STYLE_PLAIN, "  %.*s%s", (int)length, name, name[length] ? "..." : "");
}

static void print_holders(const struct summary *summary, size_t most)
{
    uint32_t process = summary->overview.largest;
    struct top_query query = { .keys = { KEY_LINE, KEY_TYPE },
                               .key_count = 2,
                               .sort = METRIC_PEAK,
                               .process = process,
                               .only_peak = true,
                               .only_host = !summary->view->filter,
                               .vendor = &summary->view->rules->vendor };
    SCOPED(drop_vector)
    struct top_rows rows = top_find(&summary->view->code, summary->view->filter, &query, NULL);
    if (!rows.count)
        return;
    uint64_t total = 0;
    VECTOR_EACH (row, &rows)
        total += row->metrics[METRIC_PEAK];
    print_end(summary->printer);
    print_line(summary->printer, STYLE_STRONG,
               summary->overview.is_inspected ? "Largest:" : "Largest at the peak:");
    for (const struct top_row *row = rows.items; row < rows.items + rows.count && most--; row++) {
        print(summary->printer, STYLE_PLAIN, "  %9s  %4s  ", format_size(row->metrics[METRIC_PEAK]).text,
              format_share(row->metrics[METRIC_PEAK], total).text);
        if (!row->stack) {
            print_line(summary->printer, STYLE_PLAIN, "the vendor libraries' own");
            continue;
        }
        const struct stack_frame *place = view_place(summary->view, row->stack);
        print_frame_label(summary->printer, place);
        print_type(summary, row->type);
        bool system =
            !summary->overview.is_inspected && own_code_role(&summary->view->code, place) == ROLE_SYSTEM;
        print_line(summary->printer, STYLE_FAINT, "%s", system ? ", for the system library's own use" : "");
    }
}

static int compare_places(const void *first, const void *second)
{
    const struct leak *a = first;
    const struct leak *b = second;
    int order = compare_numbers(a->kind, b->kind);
    order = order ? order : compare_numbers(b->bytes + b->held.bytes, a->bytes + a->held.bytes);
    return order ? order : compare_numbers(a->stack, b->stack);
}

static void print_leak_place(const struct summary *summary, const struct leak *place)
{
    static const char *const kinds[] = { "", " indirectly", " possibly" };
    struct printer *printer = summary->printer;
    SCOPED(drop_memory) char *blocks = blocks_label(summary->recording, place);
    bool is_object = place->space != SPACE_HOST && !place->bytes;
    print(printer, leak_kind_style(place->kind), "  %9s  ", is_object ? "" : format_size(place->bytes).text);
    print(printer, STYLE_PLAIN, "%s%s%s%s, ", is_object ? "" : "in ", blocks, kinds[place->kind],
          place->is_unreleased ? "" : " lost");
    if (place->held.bytes)
        print(printer, STYLE_PLAIN, "holding %s, ", format_size(place->held.bytes).text);
    print(printer, STYLE_PLAIN, "from ");
    print_frame_label(printer, view_place(summary->view, place->stack));
    print_type(summary, place->type);
    if (place->preview && printer->column + MAX_PREVIEW / 2 < printer->width) {
        size_t room = printer->width - printer->column - strlen(" \"...\"");
        size_t length = length_that_fits(place->preview, room < MAX_PREVIEW ? room : MAX_PREVIEW);
        print(printer, STYLE_FAINT, " \"%.*s%s\"", (int)length, place->preview,
              place->preview[length] ? "..." : "");
    }
    print_end(printer);
    if (place->ring && place->kind == LEAK_DEFINITE && place->ring_kind != RING_PLAIN) {
        SCOPED(drop_memory) char *ring = ring_label(place);
        print(printer, STYLE_PLAIN, "%13s", "");
        print_wrapped(printer, STYLE_PLAIN, "A cycle: %s.", ring);
    }
}

static void print_leak_places(const struct summary *summary)
{
    SCOPED(drop_vector) VECTOR(struct leak) places = { 0 };
    SCOPED(map_clear) struct map numbers = { 0 };
    for (size_t i = 0; i < summary->leaks.rows.count; i++) {
        const struct leak *leak = &summary->leaks.rows.items[i];
        if (leak->hidden_by || !leak_is_lost(leak))
            continue;
        uint64_t line = line_key(own_code_frame(&summary->view->code, leak->stack));
        enum leak_kind kind = leak->is_unreleased ? LEAK_DEFINITE : leak->kind;
        /* One line may make objects of several kinds. */
        SCOPED(drop_memory)
        char *noun =
            blocks_label(summary->recording,
                         &(struct leak){ .stack = leak->stack, .space = leak->space, .bytes = leak->bytes });
        uint64_t *number = map_slot(&numbers, hash_text(hash_step(hash_step(line, kind), leak->type), noun));
        *number = *number ? *number : places.count + 1;
        struct leak *place = VECTOR_REACH(&places, *number - 1);
        if (!place->blocks)
            *place = (struct leak){ .stack = leak->stack,
                                    .type = leak->type,
                                    .space = leak->space,
                                    .kind = kind,
                                    .is_unreleased = leak->is_unreleased,
                                    .preview = summary->view->shows_contents ? leak->preview : NULL };
        place->bytes += leak->bytes;
        place->blocks += leak->blocks;
        place->held.bytes += leak->held.bytes;
    }
    VECTOR_SORT(&places, compare_places);
    size_t shown = places.count > MAX_LEAK_PLACES ? MAX_LEAK_PLACES - 1 : places.count;
    for (size_t i = 0; i < shown; i++)
        print_leak_place(summary, &places.items[i]);
    if (shown < places.count)
        print_line(summary->printer, STYLE_FAINT, "             and from %s",
                   format_counted(places.count - shown, "more place").text);
}

static void print_bad_calls(const struct summary *summary)
{
    size_t count = 0;
    for (size_t i = 0; i < summary->calls.rows.count; i++) {
        const struct bad_call_record *call = &summary->calls.rows.items[i].record;
        if (summary->calls.rows.items[i].suppression || ++count > MAX_BAD_CALLS)
            continue;
        print(summary->printer, STYLE_BAD, "Error: ");
        print(summary->printer, STYLE_PLAIN, "%s %s ", bad_call_phrase(call->kind),
              call->found == FOUND_LATER ? "to a block from"
              : call->found              ? "to a block freed in"
                                         : "in");
        print_frame_label(summary->printer, view_place(summary->view, call->stack));
        if (call->count > 1)
            print(summary->printer, STYLE_PLAIN, ", %s", format_counted(call->count, "time").text);
        size_t others = count == MAX_BAD_CALLS ? bad_calls_count(&summary->calls) - count : 0;
        if (others)
            print(summary->printer, STYLE_PLAIN, "; and %s", format_counted(others, "more error").text);
        print_end(summary->printer);
    }
}

/* Most programs grow until they finish and then free it all; only memory that stays is worth a line. */
static const struct growing_site *lasting_growth(const struct summary *summary)
{
    for (size_t i = 0; i < summary->growth.sites.count; i++) {
        const struct growing_site *site = &summary->growth.sites.items[i];
        /* A few things that were made on first use are no alarm, unless nothing gained more. Nor are Python's
         * imports. */
        if (site->trend.kind == TREND_GROWING &&
            !python_is_importing(summary->recording, site->stack, NULL) &&
            (i == 0 || site->trend.steps >= MANY_STEPS) &&
            (site->holder || site->lost || site->lasts_to_shutdown ||
             !recording_process(summary->recording, site->process)->scan))
            return site;
    }
    return NULL;
}

static void print_growth(const struct summary *summary, const struct growing_site *site)
{
    const struct stack_frame *place = view_place(summary->view, site->stack);
    const char *holder = place->language ? NULL : site->holder;
    print(summary->printer, STYLE_WARNING, "Still growing: ");
    print_frame_label(summary->printer, place);
    print(summary->printer, STYLE_PLAIN, ", by %s a second", format_size(site->bytes_per_second).text);
    print_line(summary->printer, STYLE_PLAIN, "%s%s", holder ? ", held by " : "", holder ? holder : "");
}

static void suggest(struct printer *printer, const char *command, const char *path, const char *purpose)
{
    SCOPED(drop_text) struct text word = { 0 };
    text_add(&word, *path == '-' ? "./" : "");
    text_add_shell_word(&word, path);
    print(printer, STYLE_STRONG, "  memloupe %s %s", command, word.bytes);
    print_line(printer, STYLE_FAINT, "%*s  # %s", (int)(strlen("growth") - strlen(command)), "", purpose);
}

static void print_next_steps(const struct summary *summary, const char *path, bool findings, bool growing)
{
    enum { WORTH_OWNERS = 1 << 20 };
    print_end(summary->printer);
    print_line(summary->printer, STYLE_PLAIN, "Next:");
    if (findings)
        suggest(summary->printer, "leaks", path, "each finding with its full stack");
    bool holds_much = summary->leaks.totals[LEAK_REACHABLE].bytes >= WORTH_OWNERS && !summary->has_gpu;
    if (growing)
        suggest(summary->printer, "growth", path, "what grows, and what holds it");
    else if (holds_much && python_runs_in(summary->recording, summary->overview.largest))
        suggest(summary->printer, "report", path, "a page with types, a timeline and flame graphs");
    else if (holds_much)
        suggest(summary->printer, "owners", path, "which variables hold the memory");
    struct heat_record heat;
    SCOPED(drop_cursor)
    struct record_cursor *measured =
        FILTERED_READ(summary->recording, summary->view->filter, &heat, EVERY_OWNER);
    if (usage_find(summary->recording).hit == HIT_MEMORY)
        suggest(summary->printer, "maps", path, "all that was resident, heap or not");
    else if (cursor_next(measured))
        suggest(summary->printer, "heat", path, "what the program waits for");
    else if (summary->has_gpu)
        suggest(summary->printer, "gpu", path, "device memory, and what the calls cost");
    else if (!findings || !growing)
        suggest(summary->printer, "top", path, "memory by source line");
}

void view_summary(struct view *view, const char *path)
{
    struct recording *recording = view->code.recording;
    struct summary summary = { view, view->printer, recording,
                               .overview = overview_filtered(recording, view->filter) };
    summary.leaks =
        leaks_find(recording, view->filter, view->rules, &(struct leak_query){ .kinds = LEAKS_LOST });
    summary.has_gpu = gpu_was_used(recording, view->filter);
    summary.growth = growth_find(&view->code, view->filter, EVERY_OWNER, 0);
    bad_calls_find(&summary.calls, recording, view->filter, view->rules, EVERY_OWNER, 0);
    view->errors = leaks_count_errors(&summary.leaks) + bad_calls_count(&summary.calls);
    bool findings = view->errors || leaks_count_lost(&summary.leaks) ||
                    (summary.leaks.totals[LEAK_UNSCANNED].blocks && !summary.overview.sample_interval);
    const struct growing_site *growing = lasting_growth(&summary);

    print_heading(&summary);
    print_usage(view);
    if (summary.overview.tracked) {
        print_totals(&summary);
        print_rank_summary(view, &summary.leaks);
        print_gpu_total(view);
        print_holders(&summary, findings || growing || summary.overview.partial ? FEW_HOLDERS : MAX_HOLDERS);
        print_end(view->printer);
    }
    print_leak_verdict(view->printer, recording, &summary.leaks, &summary.overview);
    print_leak_places(&summary);
    print_doubtful_total(view->printer, &summary.leaks, " (`leaks --kinds possible`)");
    if (view->rules->errors.kinds & LEAK_BIT(LEAK_REACHABLE) && summary.leaks.totals[LEAK_REACHABLE].blocks)
        print_line(view->printer, STYLE_BAD,
                   "What is still reachable is an error, as --errors-for-leak-kinds asks.");
    print_leak_caveats(view->printer, recording, &summary.leaks, &summary.overview);
    print_gpu_pools(view, &summary.leaks);
    print_vendor_total(view, &summary.leaks, 0);
    print_bad_calls(&summary);
    print_crashes(view, CRASH_FRAMES);
    print_coverage(view);
    print_refusals(view);
    if (summary.has_gpu)
        print_gpu_headline(view);
    if (growing)
        print_growth(&summary, growing);
    print_usage_warnings(view);
    print_notices(view, EVERY_OWNER, false);
    if (path && summary.overview.tracked)
        print_next_steps(&summary, path, findings, growing);

    drop_leak_list(&summary.leaks);
    drop_bad_call_list(&summary.calls);
    drop_growth(&summary.growth);
}
