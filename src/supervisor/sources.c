#include "supervisor/sources.h"

#include "base/scoped.h"
#include "base/source_text.h"
#include "base/text.h"
#include "recording/reader.h"

#include <sys/stat.h>

static void note_source(struct recording *recording, const struct location_record *location)
{
    SCOPED(drop_source_text) struct source_text text = { 0 };
    struct error *error = source_text_load(location->file, &text);
    error_free(error);
    if (error)
        return;
    const struct stack_frame *frame = recording_frame(recording, location->frame);
    struct stat source, module;
    bool is_newer = frame->module && stat(location->file, &source) == 0 &&
                    stat(frame->module, &module) == 0 && source.st_mtime > module.st_mtime;
    RECORDING_ADD(recording,
                  &(struct source_record){ frame->frame.module, location->file, text.checksum, is_newer });
}

static bool has_lines(struct recording *recording)
{
    struct module_record module;
    SCOPED(drop_cursor) struct record_cursor *modules = RECORDING_READ(recording, &module, EVERY_OWNER);
    while (cursor_next(modules))
        if (module.names == MODULE_SOURCE_LINES &&
            !text_starts_with(text_file_name(module.path), "libc.so") &&
            !text_starts_with(text_file_name(module.path), "ld-"))
            return true;
    return false;
}

void sources_note(struct recording *recording, struct map *noted)
{
    if (!has_lines(recording))
        return;
    struct location_record location;
    SCOPED(drop_cursor) struct record_cursor *locations = RECORDING_READ(recording, &location, EVERY_OWNER);
    while (cursor_next(locations)) {
        if (!location.file || text_starts_with(location.file, "/usr/include/") ||
            text_starts_with(location.file, "/usr/lib/"))
            continue;
        uint64_t *seen = map_slot(noted, hash_text(0, location.file));
        if (!*seen)
            note_source(recording, &location);
        *seen = true;
    }
}
