/* A source file as lines, whatever its line endings, with or without a byte order mark. */
#pragma once

#include "base/text.h"

#include <stdint.h>

/* A zeroed one is empty. Works with SCOPED(drop_source_text). */
struct source_text {
    char *bytes;
    struct words lines;
    uint64_t checksum; /* Of the lines, up to the last that is not blank. */
};

/* Only a regular file of at most 64 MiB is read. The error does not name it. */
struct error *source_text_load(const char *path, struct source_text *text);
void drop_source_text(struct source_text *text);
