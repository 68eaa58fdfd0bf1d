#include "views/profile/sources.h"

#include "analysis/code/python.h"
#include "base/scoped.h"

#include <string.h>

char *source_relocate(const struct words *map, const char *path)
{
    for (size_t i = map->count; i--;) {
        const char *pair = map->items[i];
        const char *to = strchr(pair, '=') + 1;
        size_t length = (size_t)(to - 1 - pair);
        while (length && pair[length - 1] == '/')
            length--;
        /* "." or nothing stands for the folder that relative paths start in. */
        if ((to == pair + 1 || (length == 1 && *pair == '.')) && *path != '/')
            return xasprintf("%s/%s", *to ? to : ".", path);
        if (to > pair + 1 && strncmp(path, pair, length) == 0 && (path[length] == '/' || !path[length]))
            return xasprintf("%s%s", *to ? to : ".", path + length);
    }
    return xstrdup(path);
}

static char *find_doubt(struct recording *recording, const char *recorded_path, uint64_t checksum)
{
    struct source_record source;
    SCOPED(drop_cursor) struct record_cursor *sources = RECORDING_READ(recording, &source, EVERY_OWNER);
    while (cursor_next(sources)) {
        if (!source.path || strcmp(source.path, recorded_path) != 0)
            continue;
        if (source.checksum != checksum)
            return xstrdup(
                "This file has changed since the run, so the figures may be beside the wrong lines.");
        return source.is_newer ? xstrdup("This file had changed after the program was built, so the figures "
                                         "may be beside the wrong lines.")
                               : NULL;
    }
    return text_starts_with(recorded_path, "/usr/")
               ? NULL
               : xstrdup(
                     "This file was not there during the run, so it cannot be checked against the program.");
}

struct found_source source_find(struct recording *recording, const struct words *map,
                                const char *recorded_path)
{
    struct found_source source = { .path = source_relocate(map, recorded_path) };
    struct error *error = source_text_load(source.path, &source.text);
    if (error && python_is_pseudo_file(recorded_path))
        source.doubt = xstrdup("Python did not read this code from a file, so there is no source to show.");
    else if (error)
        source.doubt = xasprintf("The source is missing: %s. If it is elsewhere, use --source-map OLD=NEW.",
                                 error_message(error));
    else
        source.doubt = find_doubt(recording, recorded_path, source.text.checksum);
    error_free(error);
    return source;
}

void drop_found_source(struct found_source *source)
{
    free(source->path);
    free(source->doubt);
    drop_source_text(&source->text);
}
