/* What the views add for a recording of several ranks. */
#pragma once

#include "analysis/profile/ranks.h"
#include "base/figure.h"
#include "views/view.h"

/* None if there is only one, or if the user has picked some. */
struct rank_values ranks_to_compare(const struct view *view);

void declare_spread_columns(struct table_view *table, bool as_text);
/* As text it names all the outliers, and for programs the farthest. */
void add_spread_cells(struct table_view *table, const struct spread *spread, bool is_count, bool as_text);
/* "outlier: rank 3" or "outliers: ranks 2 and 3". */
struct figure format_outliers(const struct spread *spread);
/* "1 MiB to 8 MiB, median 2 MiB; outlier: rank 3". */
void print_spread(struct printer *printer, const struct spread *spread);

struct rank_ending {
    uint32_t program; /* The last image of the process that the launcher started. */
    struct figure phrase;
    bool is_success;
};

/* One for each of the ranks. The caller frees them. */
struct rank_ending *rank_endings_find(struct recording *recording, const struct rank_values *ranks);

/* The summary's lines on peaks, leaks and failures; nothing for a single rank. */
void print_rank_summary(struct view *view, const struct leak_list *leaks);

/* Makes one row of each leak that several ranks have, and returns by row the spread of its bytes, or NULL for
 * a single rank. The caller frees them. The rows end up largest first. */
struct spread *join_ranks(struct recording *recording, struct leak_list *leaks);
