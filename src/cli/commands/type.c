#include "views/profile/type.h"

#include "cli/recording_files.h"

static struct error *show(struct view *view, const struct options *options)
{
    return view_type(view, options->operands.items[options->operands.count - 1]);
}

int command_type(const struct options *options)
{
    return view_file(options->operands.count > 1 ? options->operands.items[0] : NULL, options, show);
}
