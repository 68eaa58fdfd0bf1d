#include "placement/plan.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TEXT_LIMIT = 1 << 20 };

static const char blanks[] = " \t";
static const char malformed[] = "the line is malformed";

static char *take_word(char **rest)
{
    char *word = *rest + strspn(*rest, blanks);
    *rest = word + strcspn(word, blanks);
    if (**rest)
        *(*rest)++ = '\0';
    return word;
}

static bool take_number(char **rest, uint64_t *number)
{
    char *word = take_word(rest);
    char *end;
    errno = 0;
    *number = strtoull(word, &end, word[0] == '0' && tolower((unsigned char)word[1]) == 'x' ? 16 : 10);
    return isdigit((unsigned char)*word) && !*end && !errno;
}

static bool is_empty(const char *rest)
{
    return !rest[strspn(rest, blanks)];
}

/* A slice's spans lie together, so its lines must too. */
static const char *read_spans(struct plan *plan, struct plan_slice *slice, bool in_module, char *rest)
{
    if (slice->count && slice->first + slice->count != plan->span_count)
        return "lines of this kind must follow each other";
    slice->first = plan->span_count - slice->count;
    do {
        uint64_t module = 1;
        struct plan_span span;
        if ((in_module && !take_number(&rest, &module)) || !take_number(&rest, &span.start) ||
            !take_number(&rest, &span.end) || span.start >= span.end)
            return malformed;
        if (in_module && module - 1 >= plan->module_count)
            return "there is no such module";
        if (plan->span_count == PLAN_SPANS)
            return "a plan can have at most 8,192 ranges";
        span.module = (unsigned)module - 1;
        plan->spans[plan->span_count++] = span;
        slice->count++;
    } while (!is_empty(rest));
    return NULL;
}

static const char *read_module(struct plan *plan, char *rest)
{
    if (plan->module_count == PLAN_MODULES)
        return "a plan can have at most 32 modules";
    struct plan_module *module = &plan->modules[plan->module_count++];
    const char *build_id = take_word(&rest);
    rest += strspn(rest, blanks);
    if (!*rest || strlen(rest) >= sizeof module->name || strlen(build_id) >= sizeof module->build_id)
        return malformed;
    memcpy(module->name, rest, strlen(rest));
    for (size_t i = 0; build_id[i] && strcmp(build_id, "-") != 0; i++)
        module->build_id[i] = (char)tolower((unsigned char)build_id[i]);
    return NULL;
}

static const char *read_site(struct plan *plan, char *rest)
{
    if (plan->site_count == PLAN_SITES)
        return "a plan can have at most 512 sites";
    struct plan_site *site = &plan->sites[plan->site_count++];
    if (!take_number(&rest, &site->limit) || !take_number(&rest, &site->least_size) ||
        !take_number(&rest, &site->most_size))
        return malformed;
    const char *way = take_word(&rest);
    site->is_direct = strcasecmp(way, "direct") == 0;
    return (site->is_direct || strcasecmp(way, "indirect") == 0) && is_empty(rest) ? NULL : malformed;
}

static const char *read_line(struct plan *plan, const char *word, char *rest)
{
    struct plan_site *site = plan->site_count ? &plan->sites[plan->site_count - 1] : NULL;
    if (strcasecmp(word, "budget") == 0)
        return take_number(&rest, &plan->budget) && is_empty(rest) ? NULL : malformed;
    if (strcasecmp(word, "module") == 0)
        return read_module(plan, rest);
    if (strcasecmp(word, "site") == 0)
        return read_site(plan, rest);
    if (strcasecmp(word, "range") == 0)
        return read_spans(plan, &plan->ranges, true, rest);
    bool is_part = strcasecmp(word, "part") == 0;
    if (!is_part && strcasecmp(word, "call") != 0)
        return "the line starts with an unknown word";
    if (!site)
        return "the line must follow a site";
    if (is_part)
        return read_spans(plan, &site->parts, false, rest);
    return site->frame_count == PLAN_FRAMES
               ? "a site can have at most 3 calls"
               : read_spans(plan, &site->frames[site->frame_count++], true, rest);
}

static char *take_line(char **text)
{
    char *line = *text;
    char *end = line + strcspn(line, "\r\n");
    *text = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
    while (end > line && strchr(blanks, end[-1]))
        end--;
    *end = '\0';
    return line;
}

const char *plan_parse(struct plan *plan, char *text, unsigned *line)
{
    uint64_t version = 0;
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (*line = 1; *text; ++*line) {
        char *rest = take_line(&text);
        const char *word = take_word(&rest);
        if (!*word || *word == '#')
            continue;
        if (version) {
            const char *cause = read_line(plan, word, rest);
            if (cause)
                return cause;
        } else if (strcasecmp(word, "memloupe-plan") != 0 || !take_number(&rest, &version) || !version) {
            break;
        } else if (version > PLAN_VERSION) {
            return "the plan is from a newer memloupe";
        }
    }
    if (!version)
        return "this is not a plan; make one with `memloupe place --emit`";
    for (unsigned i = 0; i < plan->site_count; i++)
        if (!plan->sites[i].frame_count)
            return "a site has no call";
    return plan->budget ? NULL : "the plan has no budget";
}

bool plan_load(struct plan *plan, const char *path, char failure[PLAN_FAILURE_SIZE])
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    char *text = file < 0
                     ? MAP_FAILED
                     : mmap(NULL, TEXT_LIMIT + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ssize_t got = text == MAP_FAILED ? -1 : 1;
    size_t size = 0;
    while (got > 0 && size <= TEXT_LIMIT && (got = read(file, text + size, TEXT_LIMIT + 1 - size)) > 0)
        size += (size_t)got;
    unsigned line = 0;
    const char *cause = got < 0             ? strerror(errno)
                        : size > TEXT_LIMIT ? "a plan can have at most 1 MiB"
                                            : plan_parse(plan, text, &line);
    if (cause)
        snprintf(failure, PLAN_FAILURE_SIZE, "%.200s%s%.0u: %s", path, line ? ":" : "", line, cause);
    if (text != MAP_FAILED)
        munmap(text, TEXT_LIMIT + 1);
    if (file >= 0)
        close(file);
    return !cause;
}
