#include "base/scoped.h"
#include "cli/console.h"
#include "cli/recording_files.h"
#include "cli/reports/earlier_run.h"
#include "views/compare/comparing.h"

enum { EXIT_OVER_BUDGET = 1 };

static struct error *judge(struct view *view, const struct options *options)
{
    const char *path = options->report.baseline;
    SCOPED(drop_earlier_run) struct earlier_run baseline = { 0 };
    struct error *error = path ? earlier_run_open(&baseline, path, options) : NULL;
    if (error)
        return error;
    SCOPED(drop_comparison)
    struct comparison comparison = comparison_make(path ? &baseline.view : NULL, view);
    /* No verdict may be printed on figures that could not be read. */
    error = earlier_run_error(&baseline, path);
    error = error ? error : recording_error(view->code.recording);
    if (error)
        return error;
    struct budget budget = options->report.budget;
    budget.allows_partial = options->allows_partial;
    enum budget_result result = view_check(&comparison, &budget);
    view->errors = result == BUDGET_EXCEEDED;
    fflush(stdout);
    SCOPED(drop_printer) struct printer remarks = console_printer(stderr);
    if (view->format != FORMAT_TEXT)
        print_comparison_caveats(&remarks, &comparison);
    if (result == BUDGET_TOO_CLOSE)
        return error_new("a budget cannot be judged, since it lies within the error of the measurement");
    return result != BUDGET_UNKNOWN
               ? NULL
               : error_new("a budget cannot be judged, since not all of the run was seen; "
                           "--allow-partial judges what was");
}

static bool has_any(const struct limit *limits)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (limits[metric].is_set)
            return true;
    return false;
}

int command_check(const struct options *options)
{
    const struct budget *budget = &options->report.budget;
    if (has_any(budget->growth) != !!options->report.baseline)
        return console_fail(error_new("--max-growth and --baseline go together"), EXIT_USAGE);
    if (!has_any(budget->most) && !has_any(budget->growth))
        return console_fail(error_new("check needs a budget, such as --max-peak 64M or --max-leaked 0"),
                            EXIT_USAGE);
    struct options failing = *options;
    failing.error_exitcode = EXIT_OVER_BUDGET;
    return view_operand(&failing, judge);
}
