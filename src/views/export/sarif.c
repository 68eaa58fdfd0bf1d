/* SARIF 2.1.0: leaks and bad calls, for code-scanning services and editors. */
#include "analysis/code/names.h"
#include "analysis/leaks/bad_calls.h"
#include "analysis/leaks/leak_lines.h"
#include "base/scoped.h"
#include "views/export/export.h"
#include "views/format/frames.h"
#include "views/format/json.h"
#include "views/format/units.h"
#include "views/gpu/gpu.h"
#include "views/leaks/findings.h"
#include "views/leaks/misuse.h"
#include "views/profile/sources.h"
#include "views/run/notices.h"

#include <ctype.h>
#include <inttypes.h>

enum { MOST_FRAMES = 64, FINGERPRINT_FRAMES = 8 };
enum { RULE_UNRELEASED = LEAK_POSSIBLE + 1, RULE_FIRST_BAD_CALL };

static const struct {
    const char *id, *level, *description;
} rules[] = {
    [LEAK_DEFINITE] = { "leak-definite", "error", "Nothing points to these blocks any more." },
    [LEAK_INDIRECT] = { "leak-indirect", "warning", "Only lost blocks point to these blocks." },
    [LEAK_POSSIBLE] = { "leak-possible", "warning", "Pointers lead only into the middle of these blocks." },
    [RULE_UNRELEASED] = { "leak-gpu", "error", "GPU memory or an OpenCL object was never released." },
    [RULE_FIRST_BAD_CALL + BAD_FREE_INVALID] = { "invalid-free", "error", "What was freed is not a block." },
    [RULE_FIRST_BAD_CALL + BAD_FREE_DOUBLE] = { "double-free", "error", "A block was freed twice." },
    [RULE_FIRST_BAD_CALL +
        BAD_FREE_MISMATCHED] = { "mismatched-free", "error", "A block was freed by the wrong function." },
    [RULE_FIRST_BAD_CALL + BAD_SIZE] = { "negative-size", "error", "An allocation's size was negative." },
    [RULE_FIRST_BAD_CALL +
        BAD_READ] = { "invalid-read", "error", "Memory was read outside of any live block." },
    [RULE_FIRST_BAD_CALL +
        BAD_WRITE] = { "invalid-write", "error", "Memory was written outside of any live block." },
    [RULE_FIRST_BAD_CALL + BAD_BUFFER] = { "invalid-buffer", "error",
                                           "A system call was given memory outside of any live block." },
    [RULE_FIRST_BAD_CALL +
        BAD_OVERLAP] = { "overlapping-copy", "error", "A copy's source and destination overlap." },
    [RULE_FIRST_BAD_CALL +
        BAD_POOL] = { "unknown-pool", "error", "A request named a pool that does not exist." },
    [RULE_FIRST_BAD_CALL + BAD_CHECK] = { "failed-check", "error",
                                          "A range that the program asked about is not in a live block." },
};

struct log {
    struct view *view;
    const struct export_options *options;
    const char *folder; /* The current one, or NULL. */
    FILE *file;
    const char *separator;
};

static json_t *uri_of(const char *scheme, const char *path, const char *end)
{
    SCOPED(drop_text) struct text uri = { 0 };
    text_add(&uri, scheme);
    for (const unsigned char *next = (const unsigned char *)path; *next; next++)
        text_format(&uri, isalnum(*next) || strchr("/-._~", *next) ? "%c" : "%%%02X", *next);
    text_add(&uri, end);
    return json_string(uri.bytes);
}

/* Services look for a file by its path in the repository, which is taken to be the current folder. */
static json_t *artifact_of(const struct log *log, const char *recorded_path)
{
    SCOPED(drop_memory) char *moved = source_relocate(log->options->source_map, recorded_path);
    const char *path = moved;
    if (log->folder && text_starts_with(path, log->folder) && path[strlen(log->folder)] == '/')
        path += strlen(log->folder) + 1;
    while (text_starts_with(path, "./"))
        path += strlen("./");
    if (*path == '/')
        return json_pack("{so}", "uri", uri_of("file://", path, ""));
    return json_pack("{so ss}", "uri", uri_of("", path, ""), "uriBaseId", "SRCROOT");
}

static json_t *location_of(const struct log *log, const struct stack_frame *frame)
{
    SCOPED(drop_memory) char *name = frame_short_name(frame);
    json_t *physical = NULL;
    if (frame_has_line(frame))
        physical = json_pack("{so s{sI}}", "artifactLocation", artifact_of(log, frame->location.file),
                             "region", "startLine", (json_int_t)frame->location.line);
    else if (frame->module)
        physical = json_pack("{so s{so}}", "artifactLocation", artifact_of(log, frame->module), "address",
                             "relativeAddress", json_figure(frame->frame.offset));
    return json_pack("{so* s[{so ss}]}", "physicalLocation", physical, "logicalLocations",
                     "fullyQualifiedName", json_printable(name), "kind", "function");
}

/* "[a](b)" in a name would be a link, and a single brace a placeholder. */
static json_t *message_of(const char *text)
{
    SCOPED(drop_text) struct text escaped = { 0 };
    for (; *text; text++) {
        if (text_starts_with(text, "]("))
            text_add(&escaped, "\\");
        text_add_bytes(&escaped, text, *text == '{' || *text == '}');
        text_add_bytes(&escaped, text, 1);
    }
    return json_pack("{so}", "text", json_printable(text_string(&escaped)));
}

static json_t *frames_of(const struct log *log, uint32_t stack)
{
    json_t *frames = json_array();
    struct stack_walk walk = recording_walk(log->view->code.recording, stack);
    for (const struct stack_frame *frame;
         json_array_size(frames) < MOST_FRAMES && (frame = stack_walk_next(&walk));) {
        json_array_append_new(frames, json_pack("{so so*}", "location", location_of(log, frame), "module",
                                                frame->module ? json_printable(frame->module) : NULL));
        if (frame_is_main(frame))
            break;
    }
    return frames;
}

/* Of names alone, so that a finding keeps its identity when lines move. */
static uint64_t fingerprint_of(const struct log *log, size_t rule, uint32_t stack)
{
    uint64_t fingerprint = rule;
    struct stack_walk walk = recording_walk(log->view->code.recording, stack);
    const struct stack_frame *frame;
    for (size_t depth = 0; depth < FINGERPRINT_FRAMES && (frame = stack_walk_next(&walk)); depth++) {
        if (frame->location.function && !frame_is_cut_mark(frame)) {
            SCOPED(drop_memory) char *name = frame_short_name(frame);
            fingerprint = hash_text(fingerprint, name);
        }
        if (frame_is_main(frame))
            break;
    }
    return fingerprint;
}

struct result {
    size_t rule;
    const char *message, *hidden_by;
    uint32_t stack; /* It lies at this one's own line. */
    uint64_t fingerprint;
    json_t *stacks, *properties;
};

static void add_result(struct log *log, struct result result)
{
    SCOPED(drop_memory) char *identity = xasprintf("%016" PRIx64, result.fingerprint);
    json_t *suppressions = result.hidden_by ? json_pack("[{ss so}]", "kind", "external", "justification",
                                                        json_printable(result.hidden_by))
                                            : json_array();
    fprintf(log->file, "%s\n", log->separator);
    log->separator = ",";
    json_print(log->file,
               json_pack("{ss si ss so s[o] so s{ss} so so}", "ruleId", rules[result.rule].id, "ruleIndex",
                         (int)result.rule, "level", rules[result.rule].level, "message",
                         message_of(result.message), "locations",
                         location_of(log, view_place(log->view, result.stack)), "stacks", result.stacks,
                         "partialFingerprints", "functions/v1", identity, "suppressions", suppressions,
                         "properties", result.properties),
               0);
}

static json_t *example_of(const struct log *log, const struct leak *leak)
{
    SCOPED(drop_memory) char *blocks = blocks_label(log->view->code.recording, leak);
    SCOPED(drop_memory) char *message = xasprintf("%s in %s", format_size(leak->bytes).text, blocks);
    return json_pack("{so so}", "message", message_of(message), "frames", frames_of(log, leak->stack));
}

static void add_leak(struct log *log, const struct leak_line *line)
{
    struct recording *recording = log->view->code.recording;
    const struct leak *leak = &line->sum;
    SCOPED(drop_memory) char *blocks = blocks_label(recording, leak);
    SCOPED(drop_memory) char *place = frame_label(view_place(log->view, leak->stack));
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
    if (leak->preview && log->options->with_contents)
        text_format(&message, " One starts with \"%s\".", leak->preview);

    struct result result = { .rule = leak->is_unreleased ? RULE_UNRELEASED : leak->kind,
                             .message = message.bytes,
                             .hidden_by = leak->hidden_by,
                             .stack = leak->stack,
                             .fingerprint = UINT64_MAX,
                             .stacks = json_array() };
    VECTOR_EACH (stack, &line->stacks) {
        /* The least of them, which stays the same when another stack becomes the largest. */
        uint64_t fingerprint = fingerprint_of(log, result.rule, stack->sum.stack);
        result.fingerprint = fingerprint < result.fingerprint ? fingerprint : result.fingerprint;
        if (json_array_size(result.stacks) < LEAK_LINE_EXAMPLES)
            json_array_append_new(result.stacks, example_of(log, &stack->sum));
    }
    result.properties = json_pack("{so so ss si so so}", "bytes", json_figure(leak->bytes), "blocks",
                                  json_figure(leak->blocks), "space", space_names[leak->space], "pid",
                                  recording_process(recording, leak->process)->pid, "stacks",
                                  json_figure(line->stacks.count), "processes", json_figure(line->processes));
    add_result(log, result);
}

static void add_block_stack(struct log *log, json_t *stacks, const char *message, uint32_t stack)
{
    if (stack)
        json_array_append_new(
            stacks, json_pack("{s{ss} so}", "message", "text", message, "frames", frames_of(log, stack)));
}

static void add_bad_call(struct log *log, const struct bad_call *call)
{
    const struct bad_call_record *record = &call->record;
    SCOPED(drop_memory) char *place = frame_label(view_place(log->view, record->stack));
    SCOPED(drop_memory)
    char *explanation =
        record->kind >= BAD_READ ? bad_call_explanation(log->view->code.recording, record) : NULL;
    SCOPED(drop_memory)
    char *message = xasprintf("%s in %s, %s%s%s.", bad_call_phrase(record->kind), place,
                              format_counted(record->count, "time").text, explanation ? ": " : "",
                              explanation ? explanation : "");
    *message = (char)toupper(*message);
    size_t rule = RULE_FIRST_BAD_CALL + record->kind;
    int pid = recording_process(log->view->code.recording, record->process)->pid;
    json_t *stacks = json_pack("[{so}]", "frames", frames_of(log, record->stack));
    add_block_stack(log, stacks, "The block was freed here.", record->freed_by);
    add_block_stack(log, stacks, "The block was allocated here.", record->allocated_by);
    add_result(log, (struct result){
                        .rule = rule,
                        .message = message,
                        .hidden_by = call->suppression ? call->suppression->name : NULL,
                        .stack = record->stack,
                        .fingerprint = fingerprint_of(log, rule, record->stack),
                        .stacks = stacks,
                        .properties = json_pack("{so si}", "count", json_figure(record->count), "pid", pid),
                    });
}

static json_t *describe_tool(void)
{
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        json_array_append_new(list, json_pack("{ss s{ss} s{ss}}", "id", rules[i].id, "shortDescription",
                                              "text", rules[i].description, "defaultConfiguration", "level",
                                              rules[i].level));
    return json_pack("{s{ss ss so}}", "driver", "name", "memloupe", "version", MEMLOUPE_VERSION, "rules",
                     list);
}

/* No results must not pass for no leaks. */
static json_t *describe_invocation(struct view *view, const struct leak_list *leaks)
{
    struct overview overview = overview_find(view->code.recording);
    struct printer notes = { .width = SIZE_MAX };
    struct printer *printer = view->printer;
    view->printer = &notes;
    print_leak_caveats(&notes, view->code.recording, leaks, &overview);
    print_notices(view, EVERY_OWNER, false);
    view->printer = printer;
    json_t *notifications = json_array();
    for (char *rest = notes.pending.bytes, *line; (line = strsep(&rest, "\n")) && *line;)
        json_array_append_new(notifications,
                              json_pack("{ss so}", "level", "warning", "message", message_of(line)));
    drop_printer(&notes);
    return json_pack("[{sb so}]", "executionSuccessful", overview.scanned > 0, "toolExecutionNotifications",
                     notifications);
}

struct error *export_sarif(struct view *view, const struct export_options *options, FILE *file)
{
    struct recording *recording = view->code.recording;
    SCOPED(drop_memory) char *folder = getcwd(NULL, 0);
    struct log log = { view, options, folder, file, "" };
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

    fputs(
        "{\"version\": \"2.1.0\", \"$schema\": \"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/"
        "schemas/sarif-schema-2.1.0.json\", \"runs\": [{\"tool\": ",
        file);
    json_print(file, describe_tool(), 0);
    fputs(", \"results\": [", file);
    VECTOR_EACH (call, &calls.rows)
        add_bad_call(&log, call);
    VECTOR_EACH (line, &grouped.lines)
        add_leak(&log, line);
    fputs("\n], \"invocations\": ", file);
    json_print(file, describe_invocation(view, &leaks), 0);
    if (folder) {
        fputs(", \"originalUriBaseIds\": ", file);
        json_print(
            file, json_pack("{s{so}}", "SRCROOT", "uri", uri_of("file://", folder, folder[1] ? "/" : "")), 0);
    }
    fputs("}]}\n", file);
    return NULL;
}
