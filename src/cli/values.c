#include "cli/values.h"

#include "base/scoped.h"
#include "cli/options.h"
#include "cli/spelling.h"
#include "views/gpu/gpu.h"

#include <ctype.h>
#include <limits.h>

struct error *parse_switch(const char *text, void *field)
{
    (void)text;
    *(bool *)field = true;
    return NULL;
}

struct error *parse_text(const char *text, void *field)
{
    *(const char **)field = text;
    return *text ? NULL : error_new("the value is empty");
}

struct error *parse_another(const char *text, void *field)
{
    VECTOR_PUSH((struct words *)field, text);
    return NULL;
}

static struct error *parse_up_to(const char *text, int *field, int most)
{
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || number > (unsigned long)most)
        return error_new("\"%s\" is not a number from 0 to %d", text, most);
    *field = (int)number;
    return NULL;
}

struct error *parse_number(const char *text, void *field)
{
    return parse_up_to(text, field, INT_MAX);
}

struct error *parse_exit_status(const char *text, void *field)
{
    return parse_up_to(text, field, UCHAR_MAX);
}

struct error *not_one_of(const char *text, size_t length, const char *const *names)
{
    SCOPED(drop_text) struct text list = { 0 };
    struct spelling spelling = { text, .length = length };
    for (; *names; names++) {
        text_format(&list, "%s%s", list.length ? ", " : "", *names);
        spelling_offer(&spelling, *names);
    }
    return spelling_suggest(&spelling, "",
                            error_new("\"%.*s\" is not one of: %s", (int)length, text, text_string(&list)));
}

struct error *parse_leak_kinds(const char *text, void *field)
{
    unsigned *kinds = field;
    *kinds = strcmp(text, "all") == 0 ? LEAKS_ALL : 0;
    for (bool more = !*kinds; more; more = *text++) {
        size_t length = strcspn(text, ",");
        int kind = text_index(text, length, leak_kind_names);
        if (kind < 0)
            return not_one_of(text, length, leak_kind_names);
        *kinds |= LEAK_BIT(kind);
        text += length;
    }
    return NULL;
}

struct error *parse_error_kinds(const char *text, void *field)
{
    struct error_kinds *errors = field;
    *errors = (struct error_kinds){ .is_chosen = true };
    struct error *error = strcmp(text, "none") == 0 ? NULL : parse_leak_kinds(text, &errors->kinds);
    if (!error && errors->kinds & ~LEAKS_SCANNED && strcmp(text, "all") != 0)
        return error_new(
            "what was not scanned fails --error-exitcode anyway, unless --allow-partial is given");
    errors->kinds &= LEAKS_SCANNED;
    return error;
}

struct error *parse_top_keys(const char *text, void *field)
{
    struct top_query *query = field;
    unsigned seen = 0;
    query->key_count = 0;
    do {
        size_t length = strcspn(text, ",");
        int key = text_index(text, length, top_key_names);
        if (key < 0)
            return not_one_of(text, length, top_key_names);
        if (!(seen & 1U << key))
            query->keys[query->key_count++] = key;
        seen |= 1U << key;
        text += length;
    } while (*text++);
    return NULL;
}

struct error *parse_sort(const char *text, void *field)
{
    struct top_query *query = field;
    int metric = text_index(text, strlen(text), metric_names);
    if (metric < 0)
        return not_one_of(text, strlen(text), metric_names);
    query->sort = metric;
    query->is_sort_chosen = true;
    return NULL;
}

struct error *parse_space(const char *text, void *field)
{
    return text_index(text, strlen(text), space_names) < 0 ? not_one_of(text, strlen(text), space_names)
                                                           : parse_another(text, field);
}

struct error *parse_path_pair(const char *text, void *field)
{
    return strchr(text, '=') ? parse_another(text, field)
                             : error_new("\"%s\" is not of the form OLD=NEW", text);
}

struct unit {
    const char *name;
    double factor;
};

/* A decimal number and one of the units, in either case. */
static bool parse_quantity(const char *text, const struct unit *units, uint64_t *result)
{
    size_t length = strspn(text, "0123456789.");
    SCOPED(drop_memory) char *digits = xstrndup(text, length);
    char *end;
    double number = strtod(digits, &end);
    const char *name = text + length + strspn(text + length, " ");
    while (units->name && strcasecmp(units->name, name) != 0)
        units++;
    if (!length || *end || !units->name || number * units->factor >= 0x1p62)
        return false;
    *result = (uint64_t)(number * units->factor + 0.5);
    return true;
}

struct error *parse_size(const char *text, void *field)
{
    static const struct unit units[] = { { "", 1 },        { "B", 1 },        { "K", 0x1p10 },
                                         { "KB", 0x1p10 }, { "KiB", 0x1p10 }, { "M", 0x1p20 },
                                         { "MB", 0x1p20 }, { "MiB", 0x1p20 }, { "G", 0x1p30 },
                                         { "GB", 0x1p30 }, { "GiB", 0x1p30 }, { "T", 0x1p40 },
                                         { "TB", 0x1p40 }, { "TiB", 0x1p40 }, { NULL, 0 } };
    return parse_quantity(text, units, field)
               ? NULL
               : error_new("\"%s\" is not a size such as 512, 64K or 1.5M", text);
}

struct error *parse_duration(const char *text, void *field)
{
    static const struct unit units[] = { { "", 1e9 },   { "s", 1e9 },    { "ms", 1e6 },   { "us", 1e3 },
                                         { "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, { NULL, 0 } };
    return parse_quantity(text, units, field)
               ? NULL
               : error_new("\"%s\" is not a time such as 2, 1.5s or 250ms", text);
}

struct error *parse_greatest_size(const char *text, void *field)
{
    struct error *error = parse_size(text, field);
    ++*(uint64_t *)field;
    return error;
}

struct error *parse_size_range(const char *text, void *field)
{
    struct filter_query *query = field;
    const char *dash = strchr(text, '-');
    SCOPED(drop_memory) char *least = xstrndup(text, strcspn(text, "-"));
    const char *greatest = dash ? dash + 1 : text;
    struct error *error = *least || !*greatest ? parse_size(least, &query->least_size) : NULL;
    return error || !*greatest ? error : parse_greatest_size(greatest, &query->too_large);
}

struct error *parse_library(const char *text, void *field)
{
    if (!*text_file_name(text) || strchr(text, ','))
        return error_new("\"%s\" is not the name of one library, such as libcublas", text);
    return parse_another(text, field);
}

struct error *parse_gpu_table(const char *text, void *field)
{
    static const char *const names[] = { "calls", "memory", "findings", NULL };
    int index = text_index(text, strlen(text), names);
    if (index < 0)
        return not_one_of(text, strlen(text), names);
    *(enum gpu_table *)field = GPU_TABLE_CALLS + (enum gpu_table)index;
    return NULL;
}

struct error *parse_python_view(const char *text, void *field)
{
    static const char *const names[] = { "lines", "all", "off", NULL };
    int index = text_index(text, strlen(text), names);
    if (index < 0)
        return not_one_of(text, strlen(text), names);
    *(enum python_view *)field = (enum python_view)index;
    return NULL;
}

struct error *parse_owners_choice(const char *text, void *field)
{
    static const char *const names[] = { "none", "end", "peak", NULL };
    int index = text_index(text, strlen(text), names);
    if (index < 0)
        return not_one_of(text, strlen(text), names);
    *(enum owners_choice *)field = OWNERS_NONE + (enum owners_choice)index;
    return NULL;
}

struct error *parse_speedup(const char *text, void *field)
{
    char *end;
    double speedup = *(double *)field = strtod(text, &end);
    return speedup > 1 && speedup <= 1000 && (!*end || strcmp(end, "x") == 0)
               ? NULL
               : error_new("\"%s\" is not a number above 1 and up to 1000", text);
}

struct error *parse_granularity(const char *text, void *field)
{
    uint64_t *bytes = field;
    *bytes = strcmp(text, "page") == 0 ? PAGE : 0;
    if (*bytes || strcmp(text, "line") == 0)
        return NULL;
    error_free(parse_size(text, bytes));
    return *bytes >= 16 && !(*bytes & (*bytes - 1))
               ? NULL
               : error_new("\"%s\" is not page, line or a power of two from 16 bytes", text);
}

struct error *parse_ranking(const char *text, void *field)
{
    static const char *const names[] = { "stalls", "misses", "accesses", NULL };
    int ranking = text_index(text, strlen(text), names);
    if (ranking < 0)
        return not_one_of(text, strlen(text), names);
    *(enum ranking *)field = ranking;
    return NULL;
}
