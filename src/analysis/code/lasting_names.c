#include "analysis/code/lasting_names.h"

#include "analysis/code/names.h"
#include "base/scoped.h"
#include "base/text.h"

#include <string.h>

static struct map builds_of(struct recording *recording, const struct map *among)
{
    struct map builds = { 0 };
    struct module_record module;
    SCOPED(drop_cursor) struct record_cursor *modules = RECORDING_READ(recording, &module, EVERY_OWNER);
    while (cursor_next(modules))
        if (module.build_id && (!among || map_get(among, hash_text(0, module.build_id))))
            *map_slot(&builds, hash_text(0, module.build_id)) = true;
    return builds;
}

struct map common_builds_find(struct recording *first, struct recording *second)
{
    SCOPED(map_clear) struct map builds = builds_of(first, NULL);
    return builds_of(second, &builds);
}

bool frame_is_in_builds(struct recording *recording, const struct stack_frame *frame,
                        const struct map *builds)
{
    return map_get(builds, hash_text(0, recording_module(recording, frame->frame.module)->build_id));
}

char *lasting_name(struct recording *recording, const struct stack_frame *frame,
                   const struct map *common_builds)
{
    if (frame->location.function || frame_is_in_builds(recording, frame, common_builds))
        return frame_short_name(frame);
    if (!frame->module)
        return xstrdup("[generated code]");
    /* The two builds of a program are often told apart by their names, and a library's by its version. */
    if (recording_module(recording, frame->frame.module)->is_program)
        return xstrdup("[unnamed code in the program]");
    const char *file = text_file_name(frame->module);
    const char *suffix = strstr(file, ".so");
    return xasprintf("[unnamed code in %.*s]", (int)(suffix ? (size_t)(suffix - file) : strlen(file)), file);
}
