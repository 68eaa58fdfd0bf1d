/* Adds up sites by the keys that the user chose, like SQL's GROUP BY.
 *
 * A site holds the figures of one stack in one thread. A key, such as the source line or the type, says
 * which sites share a row. A metric is one of the figures that are added up. The "window" is the part of
 * the run in which allocations were counted, as narrowed by --after, pauses and resets. */
#pragma once

#include "analysis/code/own_code.h"
#include "analysis/code/vendor.h"
#include "analysis/profile/filter.h"
#include "base/vector.h"

struct leak_list;

enum top_key {
    KEY_LINE,
    KEY_FUNCTION,
    KEY_STACK,
    KEY_MODULE,
    KEY_THREAD,
    KEY_PROCESS,
    KEY_SPACE,
    KEY_TYPE,
    KEY_PHASE,
    KEY_SIZE,
    KEY_LIFETIME,
    KEY_RANK,
    KEY_COUNT
};

enum metric {
    METRIC_ALLOCATIONS,
    METRIC_ALLOCATED,
    METRIC_PEAK,
    METRIC_LIVE,
    METRIC_LEAKED,
    METRIC_TEMPORARY,
    METRIC_COUNT,
};

/* The lists end in NULL. */
extern const char *const top_key_names[];
extern const char *const metric_names[];

static inline bool metric_is_count(enum metric metric)
{
    return metric == METRIC_ALLOCATIONS || metric == METRIC_TEMPORARY;
}

struct top_query {
    /* If set and not `shown`, all the sites of vendor libraries are folded into one frame. */
    const struct vendor_options *vendor;
    bool only_host;
    enum top_key keys[KEY_COUNT];
    size_t key_count;
    enum metric sort;
    bool is_sort_chosen; /* If not, sizes and lifetimes come in their own order, as in a histogram. */
    bool is_unsorted;
    bool has_every_leak; /* Those from outside the window too, as a verdict on the run must. */
    uint32_t process;    /* Or EVERY_OWNER. */
    bool only_peak; /* Leaves out the sites that held nothing at the peak, and so never reads their stacks. */
};

/* The metrics are sums. The other members are those of the first site that was added to the row. */
struct top_row {
    uint32_t process, thread, stack, type, phase;
    enum memory_space space;
    uint64_t size, lifetime;
    const struct stack_frame *frame, *module_frame;
    uint64_t metrics[METRIC_COUNT];
    uint64_t key, outer_key; /* Hashes of all its keys, and of all but the last. */
};

struct top_rows {
    struct top_row *items;
    size_t count, capacity;
};

/* Largest first, without what was allocated outside the window. `leaks`, found by thread, gives the metric
 * "leaked"; it may be NULL. */
struct top_rows top_find(struct own_code *code, struct filter *filter, const struct top_query *query,
                         const struct leak_list *leaks);

bool top_is_histogram(const struct top_query *query);

/* Equal for frames on one source line. Without a line it falls back to the function, then to the address. */
uint64_t line_key(const struct stack_frame *frame);
