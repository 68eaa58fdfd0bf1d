/* How a figure differs between the ranks of a parallel job. */
#pragma once

#include "analysis/profile/filter.h"
#include "analysis/profile/top.h"

struct rank_value {
    uint32_t rank;
    uint64_t value;
};

/* Works with SCOPED(drop_vector). */
struct rank_values {
    struct rank_value *items;
    size_t count, capacity;
};

/* Every rank once, in order, with the value 0. */
struct rank_values ranks_find(struct recording *recording);
/* The entry of a process's rank, or NULL. */
struct rank_value *rank_value_of(const struct rank_values *ranks, struct recording *recording,
                                 uint32_t process);

enum { OUTLIERS_NAMED = 4 };

/* An outlier is a rank that is more than half the median away from it. */
struct spread {
    uint64_t least, median, most;
    size_t outlier_count;
    uint32_t outliers[OUTLIERS_NAMED]; /* The farthest first. */
};

/* Of at least one value. */
struct spread spread_of(const struct rank_values *values);
/* Of the metric that the query sorts by, for each of the first `count` rows that it gave. The caller frees
 * them. */
struct spread *top_spreads(struct own_code *code, struct filter *filter, const struct top_query *query,
                           const struct leak_list *leaks, const struct rank_values *ranks,
                           const struct top_row *rows, size_t count);
