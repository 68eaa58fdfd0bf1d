#include "base/scoped.h"
#include "cli/console.h"
#include "cli/recording_files.h"
#include "cli/reports/earlier_run.h"
#include "cli/reports/output.h"
#include "views/compare/comparing.h"

enum { DEFAULT_ROWS = 20 };

static struct error *show(struct view *view, const struct options *options)
{
    const char *old_path = options->operands.items[0];
    const char *page = options->report.page;
    SCOPED(drop_earlier_run) struct earlier_run old = { 0 };
    struct error *error = earlier_run_open(&old, old_path, options);
    if (!error && page)
        error = page_save(page, &old.view, view, options);
    if (error || (page && strcmp(page, "-") == 0))
        return error;
    if (options->limit < 0 && view->format == FORMAT_TEXT)
        view->limit = DEFAULT_ROWS;
    SCOPED(drop_comparison) struct comparison comparison = comparison_make(&old.view, view);
    if (options->report.by_owner)
        error = view_owner_diff(&old.view, view);
    else
        view_diff(&comparison, options->top.keys[0], options->top.sort);
    if (error)
        return error;
    SCOPED(drop_printer) struct printer remarks = console_printer(stderr);
    fflush(stdout);
    if (view->format != FORMAT_TEXT)
        print_comparison_caveats(&remarks, &comparison);
    error = earlier_run_error(&old, old_path);
    if (page && !error)
        print_line(&remarks, STYLE_PLAIN, "Wrote %s.", page);
    return error;
}

int command_diff(const struct options *options)
{
    struct error *error = options->report.page ? output_check(options->report.page) : NULL;
    return error ? console_fail(error, EXIT_USAGE) : view_file(options->operands.items[1], options, show);
}
