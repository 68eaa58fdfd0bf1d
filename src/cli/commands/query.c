#include "cli/console.h"
#include "cli/recording_files.h"

static struct error *show(struct view *view, const struct options *options)
{
    struct error *error = view_query(view, options->operands.items[options->operands.count - 1]);
    return error ? error_wrap(error, "the query failed") : NULL;
}

int command_query(const struct options *options)
{
    const char *first = options->operands.items[0];
    if (options->operands.count == 1 && text_ends_with(first, ".mlp"))
        return console_fail(error_new("give an SQL statement after the file"), EXIT_USAGE);
    return view_file(options->operands.count > 1 ? first : NULL, options, show);
}
