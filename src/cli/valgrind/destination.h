/* Where a log or XML goes: one descriptor for the whole tree, or a file for each pid. */
#pragma once

#include "cli/valgrind/flags.h"

/* Works with SCOPED(drop_destination) once `descriptor` is set. */
struct destination {
    char *pattern;  /* Absolute. NULL unless each pid has its own file. */
    int descriptor; /* Of the shared output; -1 for none. */
    struct map created;
};

/* Creates this process's file, even if nothing is ever written to it. The program does not inherit it. */
struct error *destination_open(struct destination *destination, const struct target *target);
/* Appends in one piece, so that reports do not interleave. */
struct error *destination_write(struct destination *destination, int pid, const struct text *text);
void drop_destination(struct destination *destination);
