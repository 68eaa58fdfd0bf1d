#include "cli/recording_files.h"

enum { DEFAULT_ROWS = 20 };

static struct error *show(struct view *view, const struct options *options)
{
    if (options->limit < 0 && view->format == FORMAT_TEXT && !top_is_histogram(&options->top))
        view->limit = DEFAULT_ROWS;
    struct top_query query = options->top;
    query.vendor = &view->rules->vendor;
    return view_top(view, &query);
}

int command_top(const struct options *options)
{
    return view_operand(options, show);
}
