#include "analysis/profile/overview.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/recording_files.h"
#include "cli/reports/output.h"
#include "views/leaks/findings.h"
#include "views/run/notices.h"

struct job {
    struct view *view;
    const struct options *options;
};

static struct error *write_export(void *context, FILE *file)
{
    const struct job *job = context;
    const struct options *options = job->options;
    struct export_options wishes = { options->top.sort, options->contents && !options->report.without_source,
                                     &options->source_map, options->leaks.show_hidden };
    struct error *error = options->report.format->write(job->view, &wishes, file);
    return error ? error : recording_error(job->view->code.recording);
}

static struct error *save(struct view *view, const struct options *options)
{
    /* Standard output may be the export. */
    SCOPED(drop_printer) struct printer remarks = console_printer(stderr);
    struct printer *printer = view->printer;
    view->printer = &remarks;
    struct error *error =
        output_save(options->output ? options->output : "-", write_export, &(struct job){ view, options });
    struct overview overview = overview_find(view->code.recording);
    if (!error && (overview.unscanned || !overview.scanned)) {
        SCOPED(drop_leak_list) struct leak_list leaks = view_lost_blocks(view);
        print_leak_caveats(&remarks, view->code.recording, &leaks, &overview);
    }
    if (!error)
        print_notices(view, EVERY_OWNER, false);
    view->printer = printer;
    return error;
}

int command_export(const struct options *options)
{
    const struct export_format *format = options->report.format;
    struct error *error = NULL;
    if (!format)
        error = error_new("export needs --format pprof, massif, callgrind, folded, perfetto or sarif");
    else if (options->output)
        error = output_check(options->output);
    else if (format->is_binary && isatty(STDOUT_FILENO))
        error = error_new("%s is not text; name a file with -o", format->name);
    return error ? console_fail(error, EXIT_USAGE) : view_operand(options, save);
}
