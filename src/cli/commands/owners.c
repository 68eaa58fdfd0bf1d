#include "views/owners/owners.h"

#include "cli/recording_files.h"

struct error *show_owners(struct view *view, const struct options *options)
{
    if (options->limit < 0)
        view->limit = SIZE_MAX;
    return view_owners(view, options->leaks.scan, options->at_peak);
}

int command_owners(const struct options *options)
{
    return view_operand(options, show_owners);
}
