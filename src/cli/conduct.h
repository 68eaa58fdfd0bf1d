/* Reads the code of a recording's stacks after the run, to find the wrappers that recording did not look for.
 */
#pragma once

#include "base/map.h"
#include "recording/reader.h"

/* Set `recording`, and zero the rest. Works with SCOPED(drop_conduct_reader). */
struct conduct_reader {
    struct recording *recording;
    const char *sysroot; /* May be NULL. */
    struct map files;    /* By module. */
    struct map recorded; /* By frame. */
};

void conduct_read_stack(struct conduct_reader *reader, uint32_t stack);
void drop_conduct_reader(struct conduct_reader *reader);
