#include "base/scoped.h"
#include "cli/console.h"
#include "cli/recording_files.h"
#include "cli/reports/output.h"

static struct error *save(struct view *view, const struct options *options)
{
    struct error *error = page_save(options->output, NULL, view, options);
    SCOPED(drop_printer) struct printer remarks = console_printer(stderr);
    if (!error && strcmp(options->output, "-") != 0)
        print_line(&remarks, STYLE_PLAIN, "Wrote %s.", options->output);
    return error;
}

int command_report(const struct options *options)
{
    SCOPED(drop_memory) char *path = NULL;
    struct error *error = recording_path(options->operands.count ? options->operands.items[0] : NULL, &path);
    if (error)
        return console_fail(error, EXIT_USAGE);
    const char *name = text_file_name(path);
    size_t stem = strlen(name) - (text_ends_with(name, ".mlp") ? strlen(".mlp") : 0);
    SCOPED(drop_memory) char *default_page = xasprintf("%.*s.html", (int)stem, name);
    struct options named = *options;
    named.output = options->output ? options->output : default_page;
    error = output_check(named.output);
    return error ? console_fail(error, EXIT_USAGE) : view_file(path, &named, save);
}
