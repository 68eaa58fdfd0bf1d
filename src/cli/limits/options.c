#include "cli/limits/options.h"

#include "base/error.h"
#include "cli/values.h"

static struct error *refuse_zero(struct error *error, const uint64_t *limit)
{
    return error || *limit ? error : error_new("a limit must be above 0; for none, leave the option out");
}

struct error *parse_time_limit(const char *text, void *field)
{
    return refuse_zero(parse_duration(text, field), field);
}

struct error *parse_size_limit(const char *text, void *field)
{
    return refuse_zero(parse_size(text, field), field);
}

struct error *parse_grace(const char *text, void *field)
{
    struct limit_options *options = field;
    options->is_grace_chosen = true;
    return parse_duration(text, &options->limits.grace);
}
