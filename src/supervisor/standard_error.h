/* Standard error is the one descriptor that `run` shares with the program, since the summary goes there. If
 * it is a pipe or a socket, the caller may wait for its end while the program waits for the caller. So we let
 * go of it once the program has closed it and then sits idle. One that closes it to exit, or to log elsewhere
 * while it works, still gets its summary there. */
#pragma once

#include "supervisor/tree.h"

#include <sys/stat.h>

struct standard_error {
    struct stat file;
    bool is_followed, is_dropped;
    int way_back; /* A descriptor that names the pipe without holding it open, or -1. */
    uint64_t next_look;
    uint64_t cpu; /* Of the tree, at the last look. */
    unsigned idle_looks;
};

void standard_error_follow(struct standard_error *stream);
/* Call it every round. */
void standard_error_look(struct standard_error *stream, const struct tree *tree);
/* If it was dropped, opens the pipe again provided that it still has a reader, and otherwise the terminal. */
void standard_error_regain(struct standard_error *stream);
