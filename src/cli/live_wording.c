#include "cli/live_wording.h"

#include "analysis/profile/line_history.h"
#include "base/scoped.h"
#include "views/format/frames.h"

static void name_lines(struct recording *recording, const uint32_t *stacks, char **names, size_t count)
{
    SCOPED(drop_own_code) struct own_code code = { .recording = recording };
    for (size_t i = 0; i < count; i++)
        names[i] = frame_label(own_code_frame(&code, stacks[i]));
}

static char *describe_stack(struct recording *recording, uint32_t stack, uint64_t bytes)
{
    SCOPED(drop_own_code) struct own_code code = { .recording = recording };
    SCOPED(drop_printer) struct printer printer = { .width = SIZE_MAX };
    print_line(&printer, STYLE_PLAIN, "%s through", format_size(bytes).text);
    print_stack(&printer, &code, stack);
    return xstrdup(text_string(&printer.pending));
}

const struct live_wording live_wording = { line_history_keys, name_lines, describe_stack };
