/* Shows how a new recording differs from an old one, for `memloupe diff` and `memloupe check`. */
#pragma once

#include "analysis/compare/budget.h"
#include "analysis/compare/diff.h"
#include "views/view.h"

/* Two views, and what is needed to compare them. Works with SCOPED(drop_comparison). */
struct comparison {
    struct view *views[SIDE_COUNT];
    struct leak_list leaks[SIDE_COUNT];
    struct run_totals totals[SIDE_COUNT];
};

/* `old` may be NULL. */
struct comparison comparison_make(struct view *old, struct view *new);
struct diff comparison_diff(const struct comparison *comparison, enum top_key key, enum metric sort);
void drop_comparison(struct comparison *comparison);
/* Says what either run's figures leave out. */
void print_comparison_caveats(struct printer *printer, const struct comparison *comparison);

void view_diff(const struct comparison *comparison, enum top_key key, enum metric sort);
struct error *view_owner_diff(struct view *old, struct view *new);
/* A text table of the columns old, new, change and `last`. */
struct table_view *start_change_table(struct view *view, const char *last);
/* Three cells: a figure on each side, and the change. */
void table_change(struct table_view *table, enum format format, enum metric metric, uint64_t old,
                  uint64_t new);
/* The rows whose `sort` went up most, as text. */
void print_largest_increases(const struct comparison *comparison, enum metric sort);
/* Returns the worst result. */
enum budget_result view_check(const struct comparison *comparison, const struct budget *budget);
