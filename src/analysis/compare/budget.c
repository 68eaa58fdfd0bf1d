#include "analysis/compare/budget.h"

#include "base/scoped.h"

#include <math.h>

/* Samples fall at random, so their number has a Poisson distribution. The bound is three standard deviations,
 * and a few samples more for what may have had none at all. */
static uint64_t sampling_error(double variance, double sample_weight)
{
    enum { DEVIATIONS = 3, MISSED_SAMPLES = 6 };
    return (uint64_t)fmin(DEVIATIONS * sqrt(variance) + MISSED_SAMPLES * sample_weight, 0x1p61);
}

/* The smaller a site's blocks are, the more calls each of its samples stands for. */
static uint64_t sampling_error_of_calls(struct recording *recording, struct filter *filter, double interval)
{
    enum { SMALL_BLOCK = 16 };
    double variance = 0;
    struct site_record site;
    SCOPED(drop_cursor) struct record_cursor *sites = FILTERED_READ(recording, filter, &site, EVERY_OWNER);
    while (cursor_next(sites))
        if (site.allocated)
            variance +=
                (double)site.allocations * interval * (double)site.allocations / (double)site.allocated;
    return sampling_error(variance, interval / SMALL_BLOCK);
}

static void estimate_errors(struct run_totals *totals, struct recording *recording, struct filter *filter,
                            bool is_filtered)
{
    const struct overview *overview = &totals->overview;
    double interval = (double)overview->sample_interval;
    for (enum metric metric = 0; overview->sample_interval && metric < METRIC_COUNT; metric++)
        totals->errors[metric] = metric_is_count(metric)
                                     ? sampling_error_of_calls(recording, filter, interval)
                                     : sampling_error((double)totals->values[metric] * interval, interval);
    totals->errors[METRIC_PEAK] += is_filtered ? totals->peak_error : overview->peak_bound - overview->peak;
}

struct run_totals run_totals_find(struct own_code *code, const struct leak_list *leaks, struct filter *filter)
{
    struct overview overview = overview_filtered(code->recording, filter);
    struct run_totals totals = { 0 };
    struct top_query query = { .keys = { KEY_PROCESS }, .key_count = 1, .has_every_leak = true };
    SCOPED(drop_vector) struct top_rows rows = top_find(code, filter, &query, leaks);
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
    estimate_errors(&totals, code->recording, filter, filter);
    return totals;
}

static bool is_known(const struct budget *budget, const struct run_totals *totals, enum metric metric)
{
    const struct overview *overview = &totals->overview;
    bool is_partial = metric == METRIC_LEAKED ? overview->misses_leaks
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
        verdict->error = run->errors[verdict->metric];
        /* Only an estimate can be too high, and so make the limit too generous. */
        if (verdict->is_growth && baseline->overview.sample_interval)
            verdict->error =
                (uint64_t)hypot((double)verdict->error, (double)baseline->errors[verdict->metric]);
        /* What was seen of a partial run can exceed a budget, but cannot show that it was met. */
        bool has_limit = !verdict->is_growth || is_known(budget, baseline, verdict->metric);
        if (has_limit && verdict->value > verdict->limit)
            verdict->result = BUDGET_EXCEEDED;
        else if (!has_limit || !is_known(budget, run, verdict->metric))
            verdict->result = BUDGET_UNKNOWN;
        else if (verdict->error > verdict->limit - verdict->value)
            verdict->result = BUDGET_TOO_CLOSE;
    }
    return verdicts;
}
