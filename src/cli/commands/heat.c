#include "views/heat/heat.h"
#include "cli/recording_files.h"

enum { DEFAULT_ROWS = 15 };

static struct error *show(struct view *view, const struct options *options)
{
    if (options->limit < 0 && view->format == FORMAT_TEXT)
        view->limit = DEFAULT_ROWS;
    return view_heat(view);
}

int command_heat(const struct options *options)
{
    return view_operand(options, show);
}
