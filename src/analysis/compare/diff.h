/* Pairs the sites of two recordings, though the program was rebuilt and its lines have moved. */
#pragma once

#include "analysis/profile/filter.h"
#include "analysis/profile/top.h"
#include "base/arena.h"

enum side { SIDE_OLD, SIDE_NEW, SIDE_COUNT };

struct diff_input {
    struct own_code *code;
    struct filter *filter;
    const struct leak_list *leaks; /* As for top_find. */
    const struct vendor_options *vendor;
};

struct diff_row {
    const char *name; /* Of the function or the type; NULL for an unknown type. */
    bool exists[SIDE_COUNT];
    const struct stack_frame *frames[SIDE_COUNT]; /* Only of a line, on a side that has it. */
    uint64_t metrics[SIDE_COUNT][METRIC_COUNT];
};

/* Works with SCOPED(drop_diff). */
struct diff {
    VECTOR(struct diff_row) rows;
    struct arena arena;
};

/* `key` is KEY_LINE, KEY_FUNCTION or KEY_TYPE. The largest change of `sort` comes first. */
struct diff diff_find(const struct diff_input inputs[SIDE_COUNT], enum top_key key, enum metric sort);
void drop_diff(struct diff *diff);

/* How far a metric moved, up or down. */
uint64_t diff_distance(const struct diff_row *row, enum metric metric);
/* "new", "gone", "changed" or "same". */
const char *diff_status(const struct diff_row *row);
