#include "supervisor/heat/settings.h"

#include "base/files.h"
#include "base/scoped.h"
#include "base/text.h"
#include "supervisor/heat/address_event.h"

#include <ctype.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

enum { PERIOD = 1000 * 1000, MEMORY_LATENCY = 150, MOST_WAYS = 64, SIZE_LIMIT = 1 << 30 };

/* Chip makers choose the sizes of Cortex caches; these are those of well-known boards. */
static const struct {
    const char *name, *description;
} presets[] = {
    { "quark", "16K,4,16/shared/latency=40/prefetch=off" },
    { "cortex-m7", "16K,4,32/code=16K,2,32/latency=30/prefetch=off" },
    { "cortex-a7", "32K,4,64/512K,8,64/code=32K,2,32/latency=120" },
    { "cortex-a9", "32K,4,32/512K,8,32/latency=100/prefetch=off" },
    { "cortex-a53", "32K,4,64/512K,16,64/code=32K,2,64" },
    { "cortex-a72", "32K,2,64/1M,16,64/code=48K,3,64/latency=180" },
};

static uint64_t host_figure(unsigned index, const char *name, bool *is_code)
{
    int processor = sched_getcpu();
    SCOPED(drop_memory)
    char *path = xasprintf("/sys/devices/system/cpu/cpu%d/cache/index%u/%s", processor > 0 ? processor : 0,
                           index, name);
    SCOPED(drop_memory) char *text = NULL;
    error_free(file_load_text(path, &text));
    if (is_code)
        *is_code = text && *text == 'I';
    return text ? strtoull(text, NULL, 10) : 0;
}

/* Without sysfs, as on some boards, a common shape stands in. */
static char *describe_host(void)
{
    struct text text = { 0 };
    for (unsigned index = 0, levels = 0;
         levels < CACHE_LEVELS && host_figure(index, "ways_of_associativity", NULL); index++) {
        bool is_code;
        host_figure(index, "type", &is_code);
        levels += !is_code;
        text_format(&text, "%s%s%" PRIu64 "K,%" PRIu64 ",%" PRIu64, index ? "/" : "", is_code ? "code=" : "",
                    host_figure(index, "size", NULL), host_figure(index, "ways_of_associativity", NULL),
                    host_figure(index, "coherency_line_size", NULL));
    }
    text_add(&text, text.length ? "/latency=300" : "32K,8,64/1M,16,64/latency=300");
    return text_take(&text);
}

static uint64_t take_number(char **text)
{
    uint64_t number = isdigit((unsigned char)**text) ? strtoull(*text, text, 10) : 0;
    const char *unit = **text ? strchr("km", tolower((unsigned char)**text)) : NULL;
    *text += unit != NULL;
    *text += **text == ',';
    return number > SIZE_LIMIT ? 0 : number << (!unit ? 0 : *unit == 'k' ? 10 : 20);
}

static struct error *parse_level(char *text, struct cache_level *level)
{
    char *rest = text;
    uint64_t size = take_number(&rest);
    uint64_t ways = take_number(&rest);
    uint64_t line = take_number(&rest);
    if (*rest || !size || !ways || !line)
        return error_new("\"%s\" is neither SIZE,WAYS,LINE nor one of: host, quark, cortex-m7, cortex-a7, "
                         "cortex-a9, cortex-a53, cortex-a72",
                         text);
    if (line < 8 || line > 1024 || line & (line - 1) || ways > MOST_WAYS || size > SIZE_LIMIT ||
        size % (ways * line))
        return error_new("in \"%s\", the line must be a power of two from 8 to 1024, the ways at most 64, "
                         "and the size a multiple of both, up to 1024M",
                         text);
    *level = (struct cache_level){ .size = size, .ways = (uint32_t)ways, .line = (uint32_t)line };
    return NULL;
}

static struct error *parse_cache(char *text, struct cache_model *model)
{
    static const uint64_t inner_latencies[CACHE_LEVELS] = { 10, 30 };
    size_t depth = 0;
    uint64_t latency = MEMORY_LATENCY;
    bool is_shared = false;
    model->prefetches = true;
    for (char *part; (part = strsep(&text, "/"));) {
        char *value = strchr(part, '=') ? strchr(part, '=') + 1 : NULL;
        struct error *error = NULL;
        if (strcasecmp(part, "shared") == 0)
            is_shared = true;
        else if (strcasecmp(part, "prefetch=off") == 0 || strcasecmp(part, "prefetch=on") == 0)
            model->prefetches = strcasecmp(part, "prefetch=on") == 0;
        else if (value && strncasecmp(part, "latency=", strlen("latency=")) == 0)
            error = (latency = take_number(&value)) && !*value
                        ? NULL
                        : error_new("the latency is not a number of cycles");
        else if (value && strncasecmp(part, "code=", strlen("code=")) == 0)
            error = parse_level(value, &model->code);
        else
            error = depth < CACHE_LEVELS ? parse_level(part, &model->levels[depth++])
                                         : error_new("there can be at most 3 levels");
        if (error)
            return error;
    }
    if (!depth)
        return error_new("it needs at least one SIZE,WAYS,LINE");
    for (size_t level = 0; level < depth; level++)
        model->levels[level].latency = level + 1 < depth ? inner_latencies[level] : latency;
    if (is_shared || !model->code.size)
        model->code = is_shared ? (struct cache_level){ 0 } : model->levels[0];
    return NULL;
}

struct error *heat_setup_make(const char *cache, struct heat_setup *setup)
{
    const char *wanted = cache ? cache : "host";
    size_t length = strcspn(wanted, "/");
    SCOPED(drop_memory)
    char *host =
        length == strlen("host") && strncasecmp(wanted, "host", length) == 0 ? describe_host() : NULL;
    const char *preset = host;
    for (size_t i = 0; i < COUNT_OF(presets); i++)
        preset = length == strlen(presets[i].name) && strncasecmp(wanted, presets[i].name, length) == 0
                     ? presets[i].description
                     : preset;
    SCOPED(drop_memory) char *text = xasprintf("%s%s", preset ? preset : "", wanted + (preset ? length : 0));
    *setup = (struct heat_setup){ .settings.period = PERIOD };
    snprintf(setup->cache, sizeof setup->cache, "%s", text);
    struct error *error = parse_cache(text, &setup->settings.cache);
    /* A host's third level is shared with other cores, and itself slow enough to show in samples. */
    for (size_t level = 0; level < (host ? 2 : CACHE_LEVELS) && setup->settings.cache.levels[level].size;
         level++)
        setup->cached_size = setup->settings.cache.levels[level].size;
    address_event_find(&setup->settings);
    return error;
}

char *heat_setup_encode(const struct heat_setup *setup)
{
    struct text hex = { 0 };
    for (size_t i = 0; i < sizeof setup->settings; i++)
        text_format(&hex, "%02x", ((const unsigned char *)&setup->settings)[i]);
    return text_take(&hex);
}
