#include "analysis/rules/suppressions.h"

#include "base/lines.h"
#include "base/scoped.h"
#include "base/text.h"

/* Memcheck's kinds of error that memloupe does not look for. */
static const char *const unchecked_kinds[] = {
    "Cond",    "Value0",       "Value1",        "Value2",         "Value4",      "Value8",
    "Value16", "Value32",      "Jump",          "CoreMem",        "ReallocZero", "BadAlign",
    "BadSize", "SizeMismatch", "AlignMismatch", "UnsafeZeroSize", NULL,
};

/* glibc leaves a thread's storage for a loaded library behind when it reuses the thread's stack. */
static const char default_entries[] =
    "{\nthread-local storage\nMemcheck:Leak\nmatch-leak-kinds: possible,reachable\n"
    "fun:malloc\n...\nfun:tls_get_addr_tail*\nfun:__tls_get_addr\n}\n"
    "{\nthread-local storage vector\nMemcheck:Leak\nmatch-leak-kinds: possible,reachable\n"
    "fun:malloc\n...\nfun:_dl_resize_dtv\n...\nfun:__tls_get_addr\n}\n";

bool leak_kinds_parse(const char *text, unsigned *kinds)
{
    *kinds = strcmp(text, "all") == 0 ? LEAKS_SCANNED : 0;
    if (*kinds || strcmp(text, "none") == 0)
        return true;
    for (;; text++) {
        size_t length = strcspn(text, ",");
        int kind = text_index(text, length, leak_kind_names);
        if (kind < 0 || kind == LEAK_UNSCANNED)
            return false;
        *kinds |= LEAK_BIT(kind);
        text += length;
        if (!*text)
            return true;
    }
}

static struct error *malformed(const struct lines *lines, const char *expected, const char *found)
{
    if (!found)
        return error_new("%s:%u: expected %s, but the file ends", lines->path, lines->number, expected);
    return error_new("%s:%u: expected %s, but found \"%.80s\"", lines->path, lines->number, expected, found);
}

static bool parse_pattern(char *line, struct frame_pattern *pattern)
{
    static const char *const prefixes[] = { "fun:", "obj:", "src:", NULL };
    *pattern = (struct frame_pattern){ .type = PATTERN_ANY_FRAMES };
    int type = text_index(line, strlen("fun:"), prefixes);
    if (type < 0)
        return strcmp(line, "...") == 0;
    pattern->type = type;
    pattern->text = line + strlen("fun:");
    char *colon = strrchr(line + strlen("fun:"), ':');
    if (pattern->type == PATTERN_SOURCE && colon) {
        *colon = '\0';
        pattern->line = (uint32_t)strtoul(colon + 1, NULL, 10);
    }
    return true;
}

static struct error *parse_patterns(struct suppressions *set, struct lines *lines, char *line,
                                    struct suppression *entry)
{
    SCOPED(drop_vector) VECTOR(struct frame_pattern) patterns = { 0 };
    bool names_a_frame = false;
    for (; !line || strcmp(line, "}") != 0; line = lines_next(lines)) {
        struct frame_pattern pattern;
        if (!line || !parse_pattern(line, &pattern))
            return malformed(lines, "fun:, obj:, src:, ... or }", line);
        names_a_frame |= pattern.type != PATTERN_ANY_FRAMES;
        VECTOR_PUSH(&patterns, pattern);
    }
    if (!names_a_frame)
        return malformed(lines, "at least one fun:, obj: or src: line", line);
    entry->patterns = arena_copy(&set->arena, patterns.items, patterns.count * sizeof *patterns.items);
    entry->pattern_count = patterns.count;
    return NULL;
}

static bool lists_memcheck(char *tools)
{
    for (const char *tool; (tool = strsep(&tools, ","));)
        if (strcmp(tool, "Memcheck") == 0)
            return true;
    return false;
}

static struct error *skip_entry(struct lines *lines)
{
    for (const char *line; (line = lines_next(lines));)
        if (strcmp(line, "}") == 0)
            return NULL;
    return malformed(lines, "}", NULL);
}

static void add(struct suppressions *set, const struct suppression *entry)
{
    VECTOR_PUSH(&set->entries, arena_copy(&set->arena, entry, sizeof *entry));
}

/* -1 for a kind that is not checked. */
static int target_of(const char *kind, unsigned *access_size)
{
    static const char *const accesses[] = { "Addr1", "Addr2", "Addr4", "Addr8", "Addr16", "Addr32", NULL };
    static const char *const others[] = {
        [SUPPRESS_LEAK] = "Leak",        [SUPPRESS_BAD_FREE] = "Free",    [SUPPRESS_BAD_SIZE] = "FishyValue",
        [SUPPRESS_ACCESS] = "Addr1",     [SUPPRESS_BAD_BUFFER] = "Param", [SUPPRESS_OVERLAP] = "Overlap",
        [SUPPRESS_BAD_POOL] = "Mempool", [SUPPRESS_BAD_CHECK] = "User",   NULL
    };
    int power = text_index(kind, strlen(kind), accesses);
    *access_size = power < 0 ? 0 : 1U << power;
    return power < 0 ? text_index(kind, strlen(kind), others) : SUPPRESS_ACCESS;
}

static struct error *parse_entry(struct suppressions *set, struct lines *lines)
{
    struct suppression entry = { .name = lines_next(lines), .path = lines->path, .leak_kinds = LEAKS_ALL };
    entry.line = lines->number;
    if (!entry.name || strcmp(entry.name, "}") == 0)
        return malformed(lines, "the entry's name", entry.name);
    char *tools = lines_next(lines);
    char *kind = tools ? strchr(tools, ':') : NULL;
    if (!kind || text_starts_with(tools, "fun:") || text_starts_with(tools, "obj:"))
        return malformed(lines, "a tool and a kind, such as Memcheck:Leak", tools);
    *kind++ = '\0';
    if (!lists_memcheck(tools))
        return skip_entry(lines);

    int target = target_of(kind, &entry.access_size);
    if (target < 0 && text_index(kind, strlen(kind), unchecked_kinds) < 0)
        return malformed(lines, "one of Memcheck's kinds, such as Leak or Free", kind);
    if (target == SUPPRESS_BAD_SIZE || target == SUPPRESS_BAD_BUFFER)
        entry.argument = lines_next(lines);

    static const char kinds_label[] = "match-leak-kinds:";
    char *line = lines_next(lines);
    if (target == SUPPRESS_LEAK && line && text_starts_with(line, kinds_label)) {
        const char *kinds = line + strlen(kinds_label);
        if (!leak_kinds_parse(kinds + strspn(kinds, " \t"), &entry.leak_kinds))
            return malformed(lines, "all, none, or some of definite,indirect,possible,reachable", line);
        line = lines_next(lines);
    }
    struct error *error = parse_patterns(set, lines, line, &entry);
    entry.target = target;
    if (!error && target >= 0)
        add(set, &entry);
    return error;
}

/* Makes a pattern for whole names out of LeakSanitizer's, which matches anywhere unless anchored. */
static struct error *parse_leak_line(struct suppressions *set, const struct lines *lines, const char *line)
{
    const char *part = line + strlen("leak:");
    part += strspn(part, " \t");
    if (!*part)
        return malformed(lines, "a pattern after leak:", line);
    bool at_start = *part == '^';
    bool at_end = text_ends_with(part, "$");
    SCOPED(drop_memory)
    char *whole = xasprintf("%s%.*s%s", at_start ? "" : "*", (int)strlen(part) - at_start - at_end,
                            part + at_start, at_end ? "" : "*");
    struct frame_pattern pattern = { .text = arena_text(&set->arena, whole) };
    add(set, &(struct suppression){ .name = line,
                                    .path = lines->path,
                                    .line = lines->number,
                                    .target = SUPPRESS_LEAK_AND_HELD,
                                    .leak_kinds = LEAKS_ALL,
                                    .patterns = arena_copy(&set->arena, &pattern, sizeof pattern),
                                    .pattern_count = 1 });
    return NULL;
}

struct error *suppressions_parse(struct suppressions *set, const char *path, const char *text)
{
    struct lines lines =
        lines_start(arena_text(&set->arena, path), arena_copy(&set->arena, text, strlen(text)));
    struct error *error = NULL;
    for (const char *line; !error && (line = lines_next(&lines));) {
        if (strcmp(line, "{") == 0)
            error = parse_entry(set, &lines);
        else if (text_starts_with(line, "leak:"))
            error = parse_leak_line(set, &lines, line);
        else
            error = malformed(&lines, "{ or leak:", line);
    }
    return error;
}

void suppressions_add_defaults(struct suppressions *set)
{
    error_free(suppressions_parse(set, NULL, default_entries));
}

void suppressions_clear(struct suppressions *set)
{
    free(set->entries.items);
    arena_clear(&set->arena);
    *set = (struct suppressions){ 0 };
}
