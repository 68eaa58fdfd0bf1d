#include "cli/reports/options.h"

#include "base/scoped.h"
#include "cli/options.h"
#include "cli/values.h"

#include <errno.h>

static const char digits[] = "0123456789";

struct error *parse_export_format(const char *text, void *field)
{
    SCOPED(drop_vector) struct words names = { 0 };
    for (const struct export_format *format = export_formats; format->name; format++) {
        if (strcmp(format->name, text) == 0) {
            *(const struct export_format **)field = format;
            return NULL;
        }
        VECTOR_PUSH(&names, format->name);
    }
    VECTOR_PUSH(&names, NULL);
    return not_one_of(text, strlen(text), names.items);
}

struct error *parse_diff_key(const char *text, void *field)
{
    static const char *const keys[] = { "line", "function", "type", "owner", NULL };
    struct options *options = field;
    if (text_index(text, strlen(text), keys) < 0)
        return not_one_of(text, strlen(text), keys);
    options->report.by_owner = strcmp(text, "owner") == 0;
    return options->report.by_owner ? NULL : parse_top_keys(text, &options->top);
}

struct error *parse_most_bytes(const char *text, void *field)
{
    struct limit *limit = field;
    *limit = (struct limit){ .is_set = true };
    return parse_size(text, &limit->amount);
}

struct error *parse_most_calls(const char *text, void *field)
{
    errno = 0;
    long long count = strtoll(text, NULL, 10);
    if (!*text || text[strspn(text, digits)] || errno)
        return error_new("\"%s\" is not a whole number such as 50000", text);
    *(struct limit *)field = (struct limit){ .is_set = true, .amount = (uint64_t)count };
    return NULL;
}

struct error *parse_growth(const char *text, void *field)
{
    int metric = METRIC_PEAK;
    const char *equals = strchr(text, '=');
    if (equals && (metric = text_index(text, (size_t)(equals - text), metric_names)) < 0)
        return not_one_of(text, (size_t)(equals - text), metric_names);
    const char *amount = equals ? equals + 1 : text;
    struct limit *limit = &((struct budget *)field)->growth[metric];
    if (!text_ends_with(amount, "%"))
        return (metric_is_count(metric) ? parse_most_calls : parse_most_bytes)(amount, limit);
    char *end;
    *limit = (struct limit){ .is_set = true, .percent = strtod(amount, &end) };
    bool is_decimal = end > amount && end == amount + strspn(amount, ".0123456789") && strcmp(end, "%") == 0;
    return is_decimal ? NULL : error_new("\"%s\" is not a share such as 5%% or 0.5%%", amount);
}
