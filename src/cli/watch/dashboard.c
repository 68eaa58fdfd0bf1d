#include "cli/watch/dashboard.h"

#include "base/sort.h"

static const double second = 1e9;
/* When the rows are read seldom, fewer readings make a rate. */
static const uint64_t longest_history = 6000000000;

static struct map bytes_by_key(const struct live_frame *frame)
{
    struct map bytes = { 0 };
    VECTOR_EACH (line, &frame->lines)
        if (line->bytes)
            *map_slot(&bytes, line->key) = line->bytes;
    return bytes;
}

static void forget_oldest(struct dashboard *board)
{
    map_clear(&board->history->bytes);
    memmove(board->history, board->history + 1, --board->history_count * sizeof *board->history);
}

static void forget_history(struct dashboard *board)
{
    while (board->history_count)
        forget_oldest(board);
    map_clear(&board->first_bytes);
}

static void remember(struct dashboard *board)
{
    const struct live_totals *totals = &board->frame.totals;
    if (board->history_count && board->history->totals.process != totals->process)
        forget_history(board);
    if (!board->history_count)
        board->first_bytes = bytes_by_key(&board->frame);
    else if (board->history[board->history_count - 1].totals.rows_time == totals->rows_time)
        return;
    while (
        board->history_count == DASHBOARD_HISTORY ||
        (board->history_count > 1 && totals->rows_time - board->history->totals.rows_time > longest_history))
        forget_oldest(board);
    board->history[board->history_count++] =
        (struct dashboard_reading){ *totals, bytes_by_key(&board->frame) };
}

static int64_t rate(uint64_t before, uint64_t after, uint64_t time)
{
    return time ? (int64_t)((double)(int64_t)(after - before) * second / (double)time) : 0;
}

void dashboard_update(struct dashboard *board, struct live_frame *frame)
{
    drop_live_frame(&board->frame);
    board->frame = *frame;
    *frame = (struct live_frame){ 0 };
    remember(board);
    const struct live_totals *now = &board->frame.totals;
    const struct dashboard_reading *then = board->history;
    uint64_t time = now->rows_time - then->totals.rows_time;
    board->has_rates = time;
    board->heap_growth = rate(then->totals.heap, now->heap, now->time - then->totals.time);
    board->allocations = (uint64_t)rate(then->totals.allocations, now->allocations, time);
    board->allocated_bytes = (uint64_t)rate(then->totals.allocated, now->allocated, time);
    board->rows.count = 0;
    VECTOR_EACH (line, &board->frame.lines)
        VECTOR_PUSH(&board->rows, (struct dashboard_row){
                                      *line, rate(map_get(&then->bytes, line->key), line->bytes, time),
                                      (int64_t)(line->bytes - map_get(&board->first_bytes, line->key)) });
    dashboard_sort(board, board->order);
}

static int64_t figure_for(const struct dashboard_row *row, enum dashboard_order order)
{
    return order == ORDER_GROWTH   ? row->growth
           : order == ORDER_GAINED ? row->gained
           : order == ORDER_BLOCKS ? (int64_t)row->line.blocks
                                   : (int64_t)row->line.bytes;
}

static int compare_rows(const void *first, const void *next, void *order)
{
    const struct dashboard_row *a = first;
    const struct dashboard_row *b = next;
    int64_t of_a = figure_for(a, *(enum dashboard_order *)order);
    int64_t of_b = figure_for(b, *(enum dashboard_order *)order);
    if (of_a != of_b)
        return of_a > of_b ? -1 : 1;
    int by_size = compare_numbers(b->line.bytes, a->line.bytes);
    return by_size ? by_size : compare_numbers(a->line.key, b->line.key);
}

void dashboard_sort(struct dashboard *board, enum dashboard_order order)
{
    board->order = order;
    if (board->rows.count)
        qsort_r(board->rows.items, board->rows.count, sizeof *board->rows.items, compare_rows, &order);
}

const struct dashboard_row *dashboard_fastest(const struct dashboard *board)
{
    const struct dashboard_row *fastest = NULL;
    VECTOR_EACH (row, &board->rows)
        if (row->growth > (fastest ? fastest->growth : 0))
            fastest = row;
    return fastest;
}

void drop_dashboard(struct dashboard *board)
{
    forget_history(board);
    drop_live_frame(&board->frame);
    free(board->rows.items);
}
