#include "cli/recording_files.h"
#include "views/run/notices.h"

static struct error *show(struct view *view, const struct options *options)
{
    (void)options;
    view_growth(view, EVERY_OWNER, 0);
    if (view->format == FORMAT_TEXT)
        print_notices(view, EVERY_OWNER, true);
    return NULL;
}

int command_growth(const struct options *options)
{
    return view_operand(options, show);
}
