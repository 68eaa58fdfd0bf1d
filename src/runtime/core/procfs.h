/* Reads /proc without allocating. Each function returns 0 or an errno. */
#pragma once

#include "runtime/core/support.h"

/* Calls back with each line, less its newline. It needs 16 KiB of stack, so not the program's. */
int procfs_each_line(const char *path, void (*visit)(const char *line, void *context), void *context);
/* Calls back with each numbered entry of a folder, and the descriptor that the folder is open on. */
int procfs_each_number(const char *path, void (*visit)(int number, int folder, void *context), void *context);

const char *procfs_skip_fields(const char *line, int count);
