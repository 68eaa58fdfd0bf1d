#include "cli/recording_files.h"

enum { DEFAULT_ROWS = 20 };

static struct error *show(struct view *view, const struct options *options)
{
    if (options->limit < 0 && view->format == FORMAT_TEXT)
        view->limit = DEFAULT_ROWS;
    view_top(view, &options->top);
    return NULL;
}

int command_top(const struct options *options)
{
    return view_operand(options, show);
}
