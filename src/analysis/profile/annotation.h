/* The figures of each source line: what it allocated itself, and what its callees did too. */
#pragma once

#include "analysis/leaks/leaks.h"
#include "analysis/profile/filter.h"
#include "analysis/profile/top.h"

struct line_figures {
    const char *file;
    uint32_t line;
    bool is_system;
    uint64_t own[METRIC_COUNT], total[METRIC_COUNT];
};

/* Works with SCOPED(drop_vector). */
struct annotation {
    struct line_figures *items; /* By file and line. */
    size_t count, capacity;
    uint64_t without_line[METRIC_COUNT];
};

/* `leaks` is as for top_find. */
struct annotation annotation_find(struct own_code *code, struct filter *filter, const struct leak_list *leaks,
                                  const struct vendor_options *vendor);
