/* What `memloupe watch` knows: the latest frame, and how its figures have changed over the frames before. */
#pragma once

#include "base/map.h"
#include "supervisor/live/live.h"

/* Rates are over this many readings of the rows, which is five seconds at the usual pace. */
enum { DASHBOARD_HISTORY = 11 };

enum dashboard_order { ORDER_HELD, ORDER_GROWTH, ORDER_GAINED, ORDER_BLOCKS };

struct dashboard_row {
    struct live_line line;
    int64_t growth; /* Bytes a second. */
    int64_t gained; /* Since the first frame. */
};

/* The bytes of each line, by key, when the rows were read. */
struct dashboard_reading {
    struct live_totals totals;
    struct map bytes;
};

/* A zeroed one is empty. Works with SCOPED(drop_dashboard). */
struct dashboard {
    struct live_frame frame;
    VECTOR(struct dashboard_row) rows;
    enum dashboard_order order;
    bool has_rates;
    int64_t heap_growth; /* These three are for a second. */
    uint64_t allocations, allocated_bytes;
    struct map first_bytes;
    struct dashboard_reading history[DASHBOARD_HISTORY]; /* Oldest first. */
    size_t history_count;
};

/* Takes over the frame. */
void dashboard_update(struct dashboard *board, struct live_frame *frame);
void dashboard_sort(struct dashboard *board, enum dashboard_order order);
/* NULL if no line grows. */
const struct dashboard_row *dashboard_fastest(const struct dashboard *board);
void drop_dashboard(struct dashboard *board);
