/* Finds the source files that a recording names, and says whether they can be trusted. */
#pragma once

#include "base/source_text.h"
#include "recording/reader.h"

/* Works with SCOPED(drop_found_source). */
struct found_source {
    char *path; /* Where it was looked for. */
    struct source_text text;
    char *doubt; /* A sentence, if it is missing or may not be what the program was built from. */
};

/* `map` has "OLD=NEW" pairs of folders. The caller frees the result. */
char *source_relocate(const struct words *map, const char *path);
struct found_source source_find(struct recording *recording, const struct words *map,
                                const char *recorded_path);
void drop_found_source(struct found_source *source);
