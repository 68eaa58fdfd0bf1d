/* The files are those of the kernel's Documentation/ABI/testing/sysfs-bus-event_source-devices-*. */
#include "supervisor/heat/address_event.h"

#include "base/files.h"
#include "base/scoped.h"
#include "base/text.h"

#include <string.h>

/* In cycles. Faster loads come from a cache of the core's own. */
static const char least_latency[] = "50";

static char *read_setting(const char *unit, const char *folder, const char *name)
{
    SCOPED(drop_memory) char *path = xasprintf("%s/%s%s", unit, folder, name);
    char *text = NULL;
    error_free(file_load_text(path, &text));
    if (text)
        text[strcspn(text, "\n")] = '\0';
    return text;
}

/* A term is "NAME=VALUE", and its format "config:0-7" or "config1:0-15". */
static bool apply_term(const char *unit, char *term, struct heat_settings *settings)
{
    const char *name = strsep(&term, "=");
    uint64_t value = strtoull(strcmp(name, "ldlat") == 0 ? least_latency : term ? term : "1", NULL, 0);
    SCOPED(drop_memory) char *format = read_setting(unit, "format/", name);
    bool is_second = format && text_starts_with(format, "config1:");
    if (!format || (!is_second && !text_starts_with(format, "config:")))
        return false;
    settings->event_config[is_second] |= value << strtoul(strchr(format, ':') + 1, NULL, 10) % 64;
    return true;
}

static bool try_unit(const char *unit, struct heat_settings *settings)
{
    SCOPED(drop_memory) char *type = read_setting(unit, "", "type");
    SCOPED(drop_memory) char *event = read_setting(unit, "events/", "mem-loads");
    if (!type || !event)
        return false;
    settings->event_type = strtoull(type, NULL, 10);
    char *rest = event;
    for (char *term; (term = strsep(&rest, ","));)
        if (!apply_term(unit, term, settings))
            return false;
    return true;
}

void address_event_find(struct heat_settings *settings)
{
    const char *chosen = getenv("MEMLOUPE_PMU");
    settings->has_address_event = try_unit(chosen ? chosen : "/sys/bus/event_source/devices/cpu", settings);
}
