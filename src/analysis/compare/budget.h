/* Judges a run's totals against limits, and against an earlier run. */
#pragma once

#include "analysis/leaks/leaks.h"
#include "analysis/profile/filter.h"
#include "analysis/profile/overview.h"

struct limit {
    bool is_set;
    uint64_t amount;
    double percent; /* Of the baseline's figure; it adds to `amount`. */
};

struct budget {
    struct limit most[METRIC_COUNT], growth[METRIC_COUNT];
    bool allows_partial;
};

struct run_totals {
    uint64_t values[METRIC_COUNT]; /* The peak is the largest process's, and the others are sums. */
    struct overview overview;      /* Its `largest` is that process. */
    uint64_t errors[METRIC_COUNT]; /* How much higher each true figure may be. */
    uint64_t peak_error;           /* Of the largest process alone. */
};

/* `leaks` is as for top_find. */
struct run_totals run_totals_find(struct own_code *code, const struct leak_list *leaks,
                                  struct filter *filter);

/* The worst comes last. */
enum budget_result { BUDGET_MET, BUDGET_TOO_CLOSE, BUDGET_UNKNOWN, BUDGET_EXCEEDED };

struct budget_verdict {
    enum metric metric;
    bool is_growth;
    uint64_t value, limit, baseline, error;
    enum budget_result result;
};

/* A vector. */
struct budget_verdicts {
    struct budget_verdict *items;
    size_t count, capacity;
};

/* `baseline` is needed only for limits on growth. */
struct budget_verdicts budget_judge(const struct budget *budget, const struct run_totals *run,
                                    const struct run_totals *baseline);
