#include "cli/recording_files.h"

static struct error *show(struct view *view, const struct options *options)
{
    view_summary(view, options->operands.count ? options->operands.items[0] : NULL);
    return NULL;
}

int command_summary(const struct options *options)
{
    return view_operand(options, show);
}
