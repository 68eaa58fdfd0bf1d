#include "cli/rule_files.h"

#include "base/files.h"
#include "base/scoped.h"
#include "cli/conduct.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

static struct error *load(enum rules_kind kind, const char *path, struct rules *rules,
                          struct recording *keeper)
{
    SCOPED(drop_memory) char *text = NULL;
    struct error *error = file_load_text(path, &text);
    if (error)
        return error_wrap(error, "cannot read the %s %s",
                          kind == RULES_BASELINE ? "baseline" : "suppressions", path);
    struct rules_record file = { .run = 1, .kind = kind, .path = path, .text = text };
    if (keeper)
        RECORDING_ADD(keeper, &file);
    return rules_add(rules, &file);
}

/* The variable holds NAME=VALUE pairs, in which a value may be quoted. The last one wins. */
static char *sanitizer_suppressions(void)
{
    static const char separators[] = ":, \t\n";
    char *path = NULL;
    for (const char *next = getenv("LSAN_OPTIONS"); next && *(next += strspn(next, separators));) {
        bool wanted = text_starts_with(next, "suppressions=");
        next += strcspn(next, "=:, \t\n");
        next += *next == '=';
        char quote[2] = { *next == '"' || *next == '\'' ? *next++ : '\0' };
        size_t length = strcspn(next, *quote ? quote : separators);
        if (wanted) {
            free(path);
            path = length ? xstrndup(next, length) : NULL;
        }
        next += length + (next[length] != '\0');
    }
    return path;
}

struct error *rule_files_load(const struct rule_options *options, struct rules *rules,
                              struct recording *keeper)
{
    rules->vendor = options->vendor;
    rules->errors = options->errors;
    struct error *error = NULL;
    for (size_t i = 0; !error && i < options->suppressions.count; i++)
        error = load(RULES_SUPPRESSIONS, options->suppressions.items[i], rules, keeper);
    if (!error && options->baseline)
        error = load(RULES_BASELINE, options->baseline, rules, keeper);
    SCOPED(drop_memory) char *path = sanitizer_suppressions();
    if (error || !path)
        return error;
    error = load(RULES_SUPPRESSIONS, path, rules, keeper);
    return error ? error_wrap(error, "LSAN_OPTIONS") : NULL;
}

static void add_new_lines(struct baseline *baseline, struct recording *recording,
                          const struct leak_list *leaks, unsigned kinds, struct text *lines)
{
    SCOPED(drop_vector) VECTOR(struct leak) chosen = { 0 };
    for (size_t i = 0; i < leaks->rows.count; i++) {
        const struct leak *leak = &leaks->rows.items[i];
        if (kinds & leak_kinds(leak) && !leak->is_vendors)
            VECTOR_PUSH(&chosen, *leak);
        if (i + 1 == leaks->rows.count || leak[1].process != leak->process) {
            baseline_extend(baseline, recording, chosen.items, chosen.count, lines);
            chosen.count = 0;
        }
    }
}

static struct error *extend(const char *path, struct recording *recording, const struct leak_list *leaks,
                            unsigned kinds)
{
    SCOPED(close_descriptor) int descriptor = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return file_error(errno);
    flock(descriptor, LOCK_EX);
    SCOPED(drop_memory) char *text = NULL;
    SCOPED(baseline_clear) struct baseline baseline = { 0 };
    struct error *error = file_read_text(descriptor, &text);
    if (!error)
        error = baseline_parse(&baseline, path, text);
    if (error)
        return error;

    SCOPED(drop_text) struct text lines = { 0 };
    text_add(&lines, !*text ? baseline_heading : text_ends_with(text, "\n") ? "" : "\n");
    add_new_lines(&baseline, recording, leaks, kinds, &lines);
    int number = file_write_fully(descriptor, lines.bytes, lines.length);
    if (number && ftruncate(descriptor, (off_t)strlen(text)) != 0)
        return error_errno(number, "its last line may be cut short");
    return number ? file_error(number) : NULL;
}

struct error *baseline_file_extend(const char *path, struct recording *recording,
                                   const struct leak_list *leaks, unsigned kinds)
{
    /* Valgrind mode reads no code while the program runs. */
    SCOPED(drop_conduct_reader) struct conduct_reader reader = { .recording = recording };
    VECTOR_EACH (leak, &leaks->rows)
        if (kinds & leak_kinds(leak))
            conduct_read_stack(&reader, leak->stack);
    struct error *error = extend(path, recording, leaks, kinds);
    return error ? error_wrap(error, "cannot write the baseline %s", path) : NULL;
}

struct error *baseline_file_write(const struct rule_options *options, struct recording *recording,
                                  struct filter *filter, struct rules *rules, uint32_t scan)
{
    if (!options->write_baseline)
        return NULL;
    struct leak_query query = { .process = recording_scan(recording, scan)->process,
                                .scan = scan,
                                .kinds = LEAKS_LOST };
    SCOPED(drop_leak_list) struct leak_list leaks = leaks_find(recording, filter, rules, &query);
    return baseline_file_extend(options->write_baseline, recording, &leaks, LEAKS_LOST | rules->errors.kinds);
}
