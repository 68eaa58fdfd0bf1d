#include "cli/recording_files.h"

enum { DEFAULT_ROWS = 20 };

static struct error *show(struct view *view, const struct options *options)
{
    if (options->limit < 0 && view->format == FORMAT_TEXT && !top_is_histogram(&options->top))
        view->limit = DEFAULT_ROWS;
    return view_top(view, &options->top);
}

int command_top(const struct options *options)
{
    return view_operand(options, show);
}
