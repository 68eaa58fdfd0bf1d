#include "pagetable/names.h"

#include "base/memory.h"
#include "pagetable/descriptor.h"

#include <inttypes.h>

const char *const shareability_names[4] = { "non-shareable", "reserved shareability", "outer shareable",
                                            "inner shareable" };

struct figure size_name(uint64_t bytes)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB" };
    size_t unit = 0;
    for (; bytes && bytes % 1024 == 0 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return figure_of("%" PRIu64 " %s", bytes, units[unit]);
}

struct figure access_name(unsigned access)
{
    return figure_of("%c%c%c", access & ACCESS_READ ? 'r' : '-', access & ACCESS_WRITE ? 'w' : '-',
                     access & ACCESS_EXECUTE ? 'x' : '-');
}

static const char *cache_policy_name(unsigned half)
{
    return half == 4 ? "non-cacheable" : half & 4 ? "write-back" : "write-through";
}

struct figure memory_type_name(unsigned attribute)
{
    static const char *const devices[] = { "nGnRnE", "nGnRE", "nGRE", "GRE" };
    unsigned outer = attribute >> 4;
    unsigned inner = attribute & 0xf;
    if (memory_type_is_reserved(attribute))
        return figure_of("reserved type 0x%02x", attribute);
    if (memory_type_is_device(attribute))
        return figure_of("Device-%s", devices[inner >> 2]);
    if (!inner || cache_policy_name(inner) == cache_policy_name(outer))
        return figure_of("Normal %s%s", cache_policy_name(outer), attribute == 0xf0 ? ", tagged" : "");
    return figure_of("Normal inner %s, outer %s", cache_policy_name(inner), cache_policy_name(outer));
}
