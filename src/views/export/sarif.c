/* SARIF 2.1.0: leaks and bad calls, for editors and for code-scanning services such as GitHub's. */
#include "analysis/code/names.h"
#include "analysis/leaks/bad_calls.h"
#include "analysis/leaks/leak_lines.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "views/export/export.h"
#include "views/export/line_hashes.h"
#include "views/export/sarif_places.h"
#include "views/export/sarif_rules.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/gpu/gpu.h"
#include "views/leaks/findings.h"
#include "views/leaks/misuse.h"
#include "views/profile/sources.h"
#include "views/run/notices.h"
#include "views/run/scope.h"

#include <ctype.h>
#include <inttypes.h>

/* GitHub keeps no more, and refuses a log with five times as many. */
enum { MOST_RESULTS = 5000 };

/* A leaking line or a bad call. */
struct finding {
    size_t rule;
    const struct leak_line *leak;
    const struct bad_call_record *call;
    const char *hidden_by;
    const struct stack_frame *place;
    struct line_hash by_text, by_name; /* Its fingerprints. */
};

typedef VECTOR(struct finding) finding_list;

static const char *file_of(const struct finding *finding)
{
    return finding->place->location.file ? finding->place->location.file : "";
}

static int compare_places(const void *first, const void *second)
{
    const struct finding *a = *(const struct finding *const *)first;
    const struct finding *b = *(const struct finding *const *)second;
    int order = strcmp(file_of(a), file_of(b));
    order = order ? order : compare_numbers(a->place->location.line, b->place->location.line);
    order = order ? order : compare_numbers(a->place->frame.offset, b->place->frame.offset);
    return order ? order : compare_numbers((uintptr_t)a, (uintptr_t)b);
}

/* Two findings with one fingerprint would be one alert. */
static struct line_hash make_unique(struct map *taken, const struct finding *finding, struct line_hash wanted)
{
    uint64_t key = hash_step(hash_text(finding->rule, file_of(finding)), wanted.hash);
    uint64_t *last = map_slot(taken, key);
    *last = wanted.occurrence = wanted.occurrence > *last ? wanted.occurrence : (uint32_t)*last + 1;
    return wanted;
}

/* Neither fingerprint has a line number or an amount, so that a finding keeps its identity in the next build.
 */
static void give_fingerprints(finding_list *findings, const struct words *source_map)
{
    SCOPED(drop_vector) VECTOR(struct finding *) sorted = { 0 };
    VECTOR_EACH (finding, findings)
        VECTOR_PUSH(&sorted, finding);
    VECTOR_SORT(&sorted, compare_places);
    SCOPED(map_clear) struct map taken = { 0 };
    SCOPED(drop_vector) struct line_hashes lines = { 0 };
    for (size_t i = 0; i < sorted.count; i++) {
        struct finding *finding = sorted.items[i];
        const struct location_record *location = &finding->place->location;
        if (!i || strcmp(file_of(finding), file_of(sorted.items[i - 1])) != 0) {
            SCOPED(drop_memory) char *path = source_relocate(source_map, file_of(finding));
            free(lines.items);
            lines = line_hashes_of_file(path);
        }
        SCOPED(drop_memory) char *name = location->function ? function_short_name(location->function) : NULL;
        finding->by_name =
            make_unique(&taken, finding, (struct line_hash){ hash_text(finding->rule, name), 1 });
        finding->by_text = location->line && location->line <= lines.count
                               ? make_unique(&taken, finding, lines.items[location->line - 1])
                               : finding->by_name;
    }
}

static json_t *describe_leak(const struct sarif_places *places, const struct finding *finding,
                             bool with_contents)
{
    struct recording *recording = places->code->recording;
    const struct leak_line *line = finding->leak;
    const struct leak *leak = &line->sum;
    SCOPED(drop_memory) char *blocks = blocks_label(recording, leak);
    SCOPED(drop_memory) char *place = frame_label(finding->place);
    SCOPED(drop_text) struct text message = { 0 };
    text_format(&message, "%s in %s", format_size(leak->bytes).text, blocks);
    if (leak->type)
        text_format(&message, " of %s", type_label(recording, leak->type));
    text_format(&message, " %s, allocated in %s",
                leak->is_unreleased ? gpu_leak_phrase(leak) : leak_kind_phrases[leak->kind], place);
    if (line->stacks.count > 1)
        text_format(&message, " through %s", format_counted(line->stacks.count, "stack").text);
    if (line->processes > 1)
        text_format(&message, " by %s", format_counted(line->processes, "process").text);
    text_add(&message, ".");
    if (leak->preview && with_contents)
        text_format(&message, " One starts with \"%s\".", leak->preview);

    json_t *result =
        json_pack("{so s{so so ss si so so}}", "message", sarif_message(message.bytes), "properties", "bytes",
                  json_figure(leak->bytes), "blocks", json_figure(leak->blocks), "space",
                  space_names[leak->space], "pid", recording_process(recording, leak->process)->pid, "stacks",
                  json_figure(line->stacks.count), "processes", json_figure(line->processes));
    for (size_t i = 0; i < line->stacks.count && i < LEAK_LINE_EXAMPLES; i++) {
        const struct leak *example = &line->stacks.items[i].sum;
        SCOPED(drop_memory) char *count = blocks_label(recording, example);
        SCOPED(drop_memory) char *title = xasprintf("%s in %s", format_size(example->bytes).text, count);
        sarif_add_stack(places, result, title, example->stack);
    }
    return result;
}

static json_t *describe_bad_call(const struct sarif_places *places, const struct finding *finding)
{
    struct recording *recording = places->code->recording;
    const struct bad_call_record *call = finding->call;
    SCOPED(drop_memory) char *place = frame_label(finding->place);
    SCOPED(drop_memory)
    char *explanation = call->kind >= BAD_READ ? bad_call_explanation(recording, call) : NULL;
    SCOPED(drop_memory)
    char *message = xasprintf("%s in %s, %s%s%s.", bad_call_phrase(call->kind), place,
                              format_counted(call->count, "time").text, explanation ? ": " : "",
                              explanation ? explanation : "");
    *message = (char)toupper(*message);
    json_t *result =
        json_pack("{so s{so si}}", "message", sarif_message(message), "properties", "count",
                  json_figure(call->count), "pid", recording_process(recording, call->process)->pid);
    sarif_add_stack(places, result, "The error was found here.", call->stack);
    if (call->freed_by)
        sarif_add_stack(places, result, "The block was freed here.", call->freed_by);
    if (call->allocated_by)
        sarif_add_stack(places, result, "The block was allocated here.", call->allocated_by);
    return result;
}

static json_t *fingerprint_json(struct line_hash fingerprint)
{
    return json_string(figure_of("%" PRIx64 ":%" PRIu32, fingerprint.hash, fingerprint.occurrence).text);
}

static json_t *describe_finding(const struct sarif_places *places, const struct finding *finding,
                                bool with_contents)
{
    const struct sarif_rule *rule = &sarif_rules[finding->rule];
    json_t *suppressions = finding->hidden_by ? json_pack("[{ss so}]", "kind", "external", "justification",
                                                          json_printable(finding->hidden_by))
                                              : json_array();
    json_t *result =
        json_pack("{ss si ss s[o] s{so so} so}", "ruleId", rule->id, "ruleIndex", (int)finding->rule, "level",
                  rule->level, "locations", sarif_location(places, finding->place), "partialFingerprints",
                  "primaryLocationLineHash", fingerprint_json(finding->by_text), "functions/v2",
                  fingerprint_json(finding->by_name), "suppressions", suppressions);
    json_t *details =
        finding->leak ? describe_leak(places, finding, with_contents) : describe_bad_call(places, finding);
    json_object_update(result, details);
    json_decref(details);
    return result;
}

/* GitHub ignores a result's `suppressions`, and would open an alert for it. */
static finding_list list_findings(struct view *view, const struct bad_call_list *calls,
                                  const struct leak_lines *leaks, bool with_hidden)
{
    finding_list findings = { 0 };
    VECTOR_EACH (call, &calls->rows)
        if (with_hidden || !call->suppression)
            VECTOR_PUSH(&findings,
                        (struct finding){ RULE_FIRST_BAD_CALL + call->record.kind, .call = &call->record,
                                          .hidden_by = call->suppression ? call->suppression->name : NULL,
                                          .place = view_place(view, call->record.stack) });
    VECTOR_EACH (line, &leaks->lines)
        if (with_hidden || !line->sum.hidden_by)
            VECTOR_PUSH(&findings,
                        (struct finding){ line->sum.is_unreleased ? RULE_UNRELEASED : line->sum.kind, line,
                                          .hidden_by = line->sum.hidden_by,
                                          .place = view_place(view, line->sum.stack) });
    return findings;
}

/* No results must not pass for no leaks. */
static json_t *describe_invocation(struct view *view, const struct leak_list *leaks, const char *remark)
{
    struct overview overview = overview_find(view->code.recording);
    struct printer notes = { .width = SIZE_MAX };
    struct printer *printer = view->printer;
    view->printer = &notes;
    print_leak_caveats(&notes, view->code.recording, leaks, &overview);
    print_notices(view, EVERY_OWNER, false);
    view->printer = printer;
    if (remark)
        print_line(&notes, STYLE_PLAIN, "%s", remark);
    json_t *notifications = json_array();
    for (char *rest = notes.pending.bytes, *line; (line = strsep(&rest, "\n")) && *line;)
        json_array_append_new(notifications,
                              json_pack("{ss so}", "level", "warning", "message", sarif_message(line)));
    drop_printer(&notes);
    return json_pack("[{sb so}]", "executionSuccessful", overview.scanned > 0, "toolExecutionNotifications",
                     notifications);
}

struct error *export_sarif(struct view *view, const struct export_options *options, FILE *file)
{
    struct recording *recording = view->code.recording;
    SCOPED(drop_memory) char *folder = getcwd(NULL, 0);
    struct sarif_places places = { &view->code, options->source_map, folder };
    SCOPED(drop_leak_list)
    struct leak_list leaks =
        leaks_find(recording, view->filter, view->rules, &(struct leak_query){ .kinds = LEAKS_LOST });
    leaks_sort_largest_first(&leaks);
    SCOPED(drop_leak_lines) struct leak_lines grouped = { 0 };
    for (size_t i = 0; i < leaks.rows.count; i++)
        if (!leaks.rows.items[i].is_vendors && leak_is_lost(&leaks.rows.items[i]))
            leak_lines_add(&grouped, &view->code, &leaks, i);
    leak_lines_sort(&grouped);
    SCOPED(drop_bad_call_list) struct bad_call_list calls = { 0 };
    bad_calls_find(&calls, recording, view->filter, view->rules, EVERY_OWNER, 0);
    SCOPED(drop_vector) finding_list findings = list_findings(view, &calls, &grouped, options->with_hidden);
    give_fingerprints(&findings, options->source_map);
    SCOPED(drop_memory) char *remark = NULL;
    if (findings.count > MOST_RESULTS) {
        remark =
            xasprintf("The log leaves out the last %s of %s findings; `memloupe leaks` lists them all.",
                      format_count(findings.count - MOST_RESULTS).text, format_count(findings.count).text);
        print_note(view->printer, remark);
    }

    fputs(
        "{\"version\": \"2.1.0\", \"$schema\": \"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/"
        "schemas/sarif-schema-2.1.0.json\", \"runs\": [{\"tool\": ",
        file);
    json_print(file,
               json_pack("{s{ss ss so}}", "driver", "name", "memloupe", "version", MEMLOUPE_VERSION, "rules",
                         sarif_rules_json()),
               0);
    fputs(", \"results\": [", file);
    for (size_t i = 0; i < findings.count && i < MOST_RESULTS; i++) {
        fputs(i ? ",\n" : "\n", file);
        json_print(file, describe_finding(&places, &findings.items[i], options->with_contents), 0);
    }
    fputs("\n], \"invocations\": ", file);
    json_print(file, describe_invocation(view, &leaks, remark), 0);
    fputs(", \"originalUriBaseIds\": ", file);
    json_print(file, sarif_roots(&places), 0);
    fputs("}]}\n", file);
    return NULL;
}
