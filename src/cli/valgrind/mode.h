/* Valgrind mode: its flags, defaults, log and exit statuses. */
#pragma once

#include <stdbool.h>

/* Takes the whole command line. It becomes the program, unless that cannot be started. */
int valgrind_main(char *const *arguments);
/* Whether an argument names one of Valgrind's flags, whatever its value. */
bool valgrind_has_flag(const char *argument);
