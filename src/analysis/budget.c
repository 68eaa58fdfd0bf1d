#include "analysis/budget.h"

#include "base/scoped.h"

struct run_totals run_totals_find(struct own_code *code, const struct leak_list *leaks,
                                  const struct filter *filter)
{
    struct overview overview = overview_filtered(code->recording, filter);
    struct run_totals totals = { 0 };
    struct top_query query = { .keys = { KEY_PROCESS }, .key_count = 1, .has_every_leak = true };
    SCOPED(drop_vector) struct top_rows rows = top_find(code, &query, leaks);
    uint64_t peak = 0;
    VECTOR_EACH (row, &rows) {
        if (recording_process(code->recording, row->process)->is_vendors)
            continue;
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            totals.values[metric] += row->metrics[metric];
        if (filter && row->metrics[METRIC_PEAK] > peak) {
            peak = row->metrics[METRIC_PEAK];
            overview.largest = row->process;
        }
    }
    totals.values[METRIC_PEAK] = filter ? peak : overview.peak;
    totals.overview = overview;
    totals.peak_error = recording_process(code->recording, overview.largest)->peak_error;
    return totals;
}

static bool is_known(const struct budget *budget, const struct run_totals *totals, enum metric metric)
{
    const struct overview *overview = &totals->overview;
    bool is_partial = metric == METRIC_LEAKED ? overview->partial
                      : metric == METRIC_PEAK ? overview->misses_heap
                                              : overview->misses_allocations;
    return overview_knows(overview, metric) && (budget->allows_partial || !is_partial);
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
