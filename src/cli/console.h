/* The user's terminal: printers for it, and error messages. */
#pragma once

#include "views/format/printer.h"

/* With colour if the file is a terminal and NO_COLOR is not set. */
struct printer console_printer(FILE *file);
/* Prints and frees the error, and returns `status`. */
int console_fail(struct error *error, int status);
/* Returns `status`, or EXIT_USAGE after a message if standard output could not be written. */
int console_finish(int status);
/* From here on, a closed pipe or a file size limit fails a write instead of killing memloupe. */
void console_survive_failed_writes(void);
/* A shell's status for a program that could not be started because of this errno. */
int exit_status_of_exec(int number);
