#include "views/gpu/gpu.h"

#include "cli/recording_files.h"
#include "views/run/notices.h"

static struct error *show(struct view *view, const struct options *options)
{
    view_gpu(view, options->gpu_table);
    if (view->format == FORMAT_TEXT)
        print_notices(view, EVERY_OWNER, true);
    return NULL;
}

int command_gpu(const struct options *options)
{
    return view_operand(options, show);
}
