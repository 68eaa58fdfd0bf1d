#include "analysis/rules/rules.h"

#include "base/error.h"
#include "base/scoped.h"

/* In `parsed`, for a text that went into the common sets. */
enum { MERGED = 1 };

struct error *rules_add(struct rules *rules, const struct rules_record *file)
{
    uint64_t *seen = map_slot(&rules->parsed, hash_text(1 + file->kind, file->text));
    bool repeated = *seen;
    *seen = MERGED;
    if (repeated || !file->path || !file->text)
        return NULL;
    if (file->kind == RULES_BASELINE)
        return baseline_parse(&rules->baseline, file->path, file->text);
    return suppressions_parse(&rules->suppressions, file->path, file->text);
}

struct error *rules_add_stored(struct rules *rules, struct recording *recording)
{
    struct rules_record file;
    SCOPED(drop_cursor) struct record_cursor *files = RECORDING_READ(recording, &file, EVERY_OWNER);
    struct error *error = NULL;
    while (!error && cursor_next(files))
        error = rules_add(rules, &file);
    return error;
}

static const struct suppressions *parse_once(struct rules *rules, const char *text)
{
    uint64_t *slot = map_slot(&rules->parsed, hash_text(0, text));
    if (!*slot) {
        struct suppressions *set = xcalloc(1, sizeof *set);
        /* The program has run by now; the lines before a malformed one still count. */
        error_free(suppressions_parse(set, "__lsan_default_suppressions", text));
        *slot = (uintptr_t)set;
    }
    return (const struct suppressions *)(uintptr_t)*slot;
}

static const struct suppressions *own_rules(struct rules *rules, struct recording *recording,
                                            uint32_t process)
{
    struct program_suppressions_record record;
    SCOPED(drop_cursor) struct record_cursor *records = RECORDING_READ(recording, &record, process);
    return cursor_next(records) && record.text ? parse_once(rules, record.text) : NULL;
}

const struct suppressions *rules_of_program(struct rules *rules, struct recording *recording,
                                            uint32_t process)
{
    if (!own_rules(rules, recording, EVERY_OWNER))
        return NULL;
    const struct suppressions *found = NULL;
    for (; !found && process; process = forked_from(recording_process(recording, process)))
        found = own_rules(rules, recording, process);
    return found;
}

void rules_clear(struct rules *rules)
{
    for (size_t i = 0; i < rules->parsed.capacity; i++) {
        if (rules->parsed.entries[i].value > MERGED) {
            struct suppressions *set = (struct suppressions *)(uintptr_t)rules->parsed.entries[i].value;
            suppressions_clear(set);
            free(set);
        }
    }
    map_clear(&rules->parsed);
    suppressions_clear(&rules->suppressions);
    baseline_clear(&rules->baseline);
}
