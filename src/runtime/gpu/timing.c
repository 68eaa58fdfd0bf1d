#include "runtime/gpu/timing.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/gpu/tables.h"
#include "runtime/heap/slot.h"

static struct handle_map rows;
static uint32_t singles_row, singles_kept;

COLD static uint32_t add_durations(uint32_t context, enum gpu_measure measure)
{
    uint32_t row = ledger_add_rows(GPU_DURATION_ROWS);
    struct ledger_gpu_timing *record = row ? ledger_begin(sizeof *record) : NULL;
    if (!record)
        return 0;
    record->context = context;
    record->row = row;
    record->measure = measure;
    ledger_commit(record, RECORD_GPU_TIMING);
    if (measure != GPU_SINGLE_CALLS)
        handle_map_set(&rows, measure, context, row);
    return row;
}

static void keep_single(struct ledger_gpu_single single)
{
    uint32_t position = singles_kept % GPU_SINGLES_PER_BLOCK;
    if (singles_kept == GPU_MOST_SINGLES ||
        (!position && !(singles_row = add_durations(single.context, GPU_SINGLE_CALLS))))
        return;
    ((struct ledger_gpu_singles *)ledger_row_at(singles_row))->calls[position] = single;
    singles_kept++;
}

static struct ledger_gpu_durations *count(uint32_t context, enum gpu_measure measure, uint64_t issued,
                                          uint64_t duration)
{
    uint32_t row = (uint32_t)handle_map_get(&rows, measure, context);
    if (!row && (!context || !(row = add_durations(context, measure))))
        return NULL;
    struct ledger_gpu_durations *durations = (struct ledger_gpu_durations *)ledger_row_at(row);
    if (measure != GPU_REALLOCATIONS)
        keep_single((struct ledger_gpu_single){ context, measure, issued, duration });
    if (durations->calls++) {
        durations->total += duration;
        durations->buckets[gpu_bucket_of(duration)]++;
    } else {
        durations->first_at = issued;
        durations->first = duration;
    }
    return durations;
}

void timing_count_call(struct gpu_call *call, uint64_t bytes, bool is_pageable)
{
    if (!timing_wants(call))
        return;
    uint32_t context = slot_context(gpu_site(call));
    LOCK_GPU_TABLES;
    struct ledger_gpu_durations *durations =
        count(context, GPU_HOST_TIME, call->began, call->ended - call->began);
    if (durations) {
        durations->bytes += bytes;
        durations->pageable += is_pageable;
    }
}

void timing_count(uint32_t context, enum gpu_measure measure, uint64_t issued, uint64_t duration)
{
    LOCK_GPU_TABLES;
    count(context, measure, issued, duration);
}

void timing_count_reallocation(uint32_t context)
{
    count(context, GPU_REALLOCATIONS, 0, 0);
}

void timing_reset(void)
{
    rows = (struct handle_map){ 0 };
    singles_kept = 0;
}
