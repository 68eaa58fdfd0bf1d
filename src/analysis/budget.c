#include "analysis/budget.h"

#include "analysis/overview.h"
#include "base/scoped.h"

struct run_totals run_totals_find(struct own_code *code, const struct leak_list *leaks, bool is_filtered)
{
    struct overview overview = overview_find(code->recording);
    struct run_totals totals = { .is_tracked = overview.tracked,
                                 .is_scanned = overview.scanned,
                                 .misses_memory = overview.misses_allocations,
                                 .misses_scans = overview.partial,
                                 .is_estimated = overview.sample_interval };
    struct top_query query = { .keys = { KEY_PROCESS }, .key_count = 1 };
    SCOPED(drop_vector) struct top_rows rows = top_find(code, &query, leaks);
    uint64_t peak = 0;
    VECTOR_EACH (row, &rows) {
        if (recording_process(code->recording, row->process)->is_vendors)
            continue;
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            totals.values[metric] += row->metrics[metric];
        if (is_filtered && row->metrics[METRIC_PEAK] > peak) {
            peak = row->metrics[METRIC_PEAK];
            overview.largest = row->process;
        }
    }
    totals.values[METRIC_PEAK] = is_filtered ? peak : overview.peak;
    totals.largest = overview.largest;
    totals.peak_error = recording_process(code->recording, overview.largest)->peak_error;
    return totals;
}

static bool is_known(const struct budget *budget, const struct run_totals *totals, enum metric metric)
{
    if (metric == METRIC_LEAKED)
        return totals->is_scanned && (budget->allows_partial || !totals->misses_scans);
    return totals->is_tracked && (budget->allows_partial || !totals->misses_memory);
}

static uint64_t grown(uint64_t baseline, const struct limit *limit)
{
    double extra = (double)baseline * limit->percent / 100;
    return extra < 0x1p62 ? baseline + limit->amount + (uint64_t)extra : INT64_MAX;
}

struct budget_verdicts budget_judge(const struct budget *budget, const struct run_totals *run,
                                    const struct run_totals *baseline)
{
    struct budget_verdicts verdicts = { 0 };
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (budget->most[metric].is_set)
            VECTOR_PUSH(&verdicts, (struct budget_verdict){ metric, .limit = budget->most[metric].amount });
        if (budget->growth[metric].is_set)
            VECTOR_PUSH(&verdicts, (struct budget_verdict){
                                       metric, .is_growth = true, .baseline = baseline->values[metric],
                                       .limit = grown(baseline->values[metric], &budget->growth[metric]) });
    }
    VECTOR_EACH (verdict, &verdicts) {
        verdict->value = run->values[verdict->metric];
        /* What was seen of a partial run can exceed a budget, but cannot show that it was met. */
        bool has_limit = !verdict->is_growth || is_known(budget, baseline, verdict->metric);
        if (has_limit && verdict->value > verdict->limit)
            verdict->result = BUDGET_EXCEEDED;
        else if (!has_limit || !is_known(budget, run, verdict->metric))
            verdict->result = BUDGET_UNKNOWN;
    }
    return verdicts;
}
