#include "analysis/gpu/findings.h"

#include "base/scoped.h"
#include "base/sort.h"
#include "base/text.h"

enum {
    MANY_CALLS = 50,
    OVERHEAD_FACTOR = 3,
    /* Below this, the fixed cost of a transfer exceeds that of its bytes on any bus. */
    TINY_TRANSFER = 16 << 10,
    MANY_REALLOCATIONS = 10,
    MUCH_PAGEABLE = 1 << 20,
};

/* The commands and waits of one of the program's functions. */
struct function_cost {
    struct gpu_finding finding;
    uint64_t launching; /* The part of the host's time that cannot be a wait. */
    bool lacks_device_times;
};

static bool is_command(const struct gpu_site *site)
{
    return site->purpose == PURPOSE_TRANSFER || site->purpose == PURPOSE_KERNEL ||
           site->measures[MEASURE_DEVICE].calls;
}

/* Here the mean is the careful choice: a few long commands must not pass for short ones. */
static uint64_t device_total(const struct gpu_site *site)
{
    const struct durations *device = &site->measures[MEASURE_DEVICE];
    return device->calls > 1 ? device->total / (device->calls - 1) * (site->calls - 1) : 0;
}

static void add_to_function(struct function_cost *cost, const struct gpu_site *site)
{
    struct gpu_finding *finding = &cost->finding;
    uint64_t host = typical_total(&site->measures[MEASURE_HOST]);
    if (!finding->site || host > typical_total(&finding->site->measures[MEASURE_HOST])) {
        finding->site = site;
        finding->rounds = site->calls;
    }
    finding->calls += site->calls;
    finding->host += host;
    finding->device += device_total(site);
    cost->launching += site->purpose == PURPOSE_KERNEL ? host : 0;
    cost->lacks_device_times |=
        is_command(site) && 2 * site->measures[MEASURE_DEVICE].calls < site->calls - 1;
}

static void find_overhead(struct gpu_findings *findings, const struct gpu_sites *sites)
{
    SCOPED(drop_vector) VECTOR(struct function_cost) costs = { 0 };
    SCOPED(map_clear) struct map numbers = { 0 };
    uint64_t all_device = 0;
    VECTOR_EACH (site, sites) {
        if (!site->calls || (!is_command(site) && site->purpose != PURPOSE_WAIT))
            continue;
        uint64_t key = hash_text(hash_text(0, site->place->module), site->place->location.function);
        uint64_t *number = map_slot(&numbers, key);
        *number = *number ? *number : costs.count + 1;
        add_to_function(VECTOR_REACH(&costs, *number - 1), site);
        all_device += device_total(site);
    }
    VECTOR_EACH (cost, &costs) {
        const struct gpu_finding *finding = &cost->finding;
        /* A wait may be for the work of any other function. */
        uint64_t elsewhere = all_device - finding->device;
        uint64_t wasted = finding->host > elsewhere ? finding->host - elsewhere : 0;
        wasted = wasted > cost->launching ? wasted : cost->launching;
        if (finding->rounds >= MANY_CALLS && finding->device && !cost->lacks_device_times &&
            wasted >= OVERHEAD_FACTOR * finding->device)
            VECTOR_PUSH(findings, *finding);
    }
}

static void add_finding(struct gpu_findings *findings, enum gpu_finding_kind kind,
                        const struct gpu_site *site, uint64_t calls)
{
    const struct durations *host = &site->measures[MEASURE_HOST];
    VECTOR_PUSH(findings,
                (struct gpu_finding){ .kind = kind,
                                      .site = site,
                                      .calls = calls,
                                      .host = calls * (host->calls > 1 ? host->median : host->first),
                                      .device = device_total(site) });
}

static int compare_findings(const void *first, const void *second)
{
    const struct gpu_finding *a = first;
    const struct gpu_finding *b = second;
    int order = compare_numbers(b->kind == FINDING_OVERHEAD, a->kind == FINDING_OVERHEAD);
    order = order ? order : compare_numbers(b->host, a->host);
    order = order ? order : compare_numbers(b->calls, a->calls);
    return order ? order : compare_numbers(a->site->stack, b->site->stack);
}

struct gpu_findings gpu_findings_find(const struct gpu_sites *sites)
{
    struct gpu_findings findings = { 0 };
    find_overhead(&findings, sites);
    VECTOR_EACH (site, sites) {
        if (site->purpose == PURPOSE_TRANSFER && site->calls >= MANY_CALLS &&
            site->bytes / site->calls < TINY_TRANSFER)
            add_finding(&findings, FINDING_TINY_TRANSFERS, site, site->calls);
        /* Stream-ordered allocation is itself the remedy. */
        uint64_t reallocations = site->measures[MEASURE_REALLOCATIONS].calls;
        if (reallocations >= MANY_REALLOCATIONS && site->calls && !text_ends_with(site->function, "Async"))
            add_finding(&findings, FINDING_ALLOCATION_IN_LOOP, site, reallocations);
        if (site->pageable && site->calls &&
            (site->pageable >= MANY_CALLS || site->bytes / site->calls * site->pageable >= MUCH_PAGEABLE))
            add_finding(&findings, FINDING_PAGEABLE, site, site->pageable);
    }
    VECTOR_SORT(&findings, compare_findings);
    return findings;
}
