#include "views/profile/annotate.h"
#include "base/files.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/recording_files.h"

#include <fcntl.h>

enum { DEFAULT_FILES = 10 };

static bool starts_with_recording(const struct options *options)
{
    if (!options->operands.count)
        return false;
    const char *first = options->operands.items[0];
    char start[sizeof "SQLite"] = "";
    SCOPED(close_descriptor) int file = open(first, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return text_ends_with(first, ".mlp") ||
           (file >= 0 && file_read_fully(file, start, sizeof start - 1) > 0 && strcmp(start, "SQLite") == 0);
}

static struct error *show(struct view *view, const struct options *options)
{
    size_t skipped = starts_with_recording(options);
    SCOPED(drop_printer) struct printer remarks = console_printer(stderr);
    struct annotate_options chosen = { .source_map = &options->source_map,
                                       .context = options->context,
                                       .remarks = &remarks,
                                       .metric = options->top.is_sort_chosen &&
                                                         options->top.sort != METRIC_ALLOCATIONS
                                                     ? options->top.sort
                                                     : METRIC_ALLOCATED };
    if (options->operands.count > skipped)
        chosen.sources = (struct words){ .items = options->operands.items + skipped,
                                         .count = options->operands.count - skipped };
    else if (options->limit < 0 && view->format == FORMAT_TEXT)
        view->limit = DEFAULT_FILES;
    return view_annotate(view, &chosen);
}

int command_annotate(const struct options *options)
{
    return view_file(starts_with_recording(options) ? options->operands.items[0] : NULL, options, show);
}
