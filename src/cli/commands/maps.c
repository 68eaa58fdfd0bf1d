#include "cli/recording_files.h"

enum { DEFAULT_ROWS = 5 };

static struct error *show(struct view *view, const struct options *options)
{
    if (options->limit < 0 && view->format == FORMAT_TEXT)
        view->limit = DEFAULT_ROWS;
    return view_maps(view, options->at_peak);
}

int command_maps(const struct options *options)
{
    return view_operand(options, show);
}
