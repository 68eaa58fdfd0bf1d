#include "cli/limits/options.h"

#include "cli/options.h"
#include "cli/values.h"

enum { DEFAULT_GRACE = 100 * 1000 * 1000 };

struct error *limit_options_check(const struct options *options)
{
    const struct limit_options *enforced = &options->enforced;
    const struct {
        bool is_given;
        const char *name;
    } heap_options[] = {
        { enforced->limits.heap, "heap-limit" },
        { options->checks_heap, "check-heap" },
        { options->detail, "detail" },
        { options->trace, "trace" },
        { options->sample_interval, "sample" },
        { options->after, "after" },
        { options->gpu_timing, "gpu-timing" },
        { options->heat, "heat" },
        { options->cache, "cache" },
        { options->plan, "place" },
        { options->error_exitcode, "error-exitcode" },
        { options->rules.write_baseline, "write-baseline" },
    };
    for (size_t i = 0; enforced->no_heap && i < COUNT_OF(heap_options); i++)
        if (heap_options[i].is_given)
            return error_new("--%s needs the runtime in the program, which --no-heap leaves out",
                             heap_options[i].name);
    if (enforced->limits.heap && options->sample_interval)
        return error_new("--heap-limit must count every block, which --sample does not");
    if (options->checks_heap && options->sample_interval)
        return error_new("--check-heap must know every block, which --sample does not");
    if (options->checks_heap && (options->heat || options->cache || options->plan))
        return error_new(
            "--check-heap moves blocks apart, so it cannot be combined with --heat, --cache or --place");
    if (enforced->is_grace_chosen && !enforced->limits.cpu)
        return error_new("--grace is the time after --cpu-limit, which is not given");
    return NULL;
}

bool limit_options_need_usage(const struct limit_options *options)
{
    return limits_stop_program(&options->limits) || options->limits.heap || options->no_heap ||
           options->result;
}

struct limits limit_options_resolve(const struct limit_options *options)
{
    struct limits limits = options->limits;
    if (!options->is_grace_chosen)
        limits.grace = DEFAULT_GRACE;
    return limits;
}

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
