/* Makes the supervisor of Valgrind mode: a copy of this process that the program, which this one is about to
 * become, does not wait for and does not reach with signals to its group. */
#pragma once

/* Returns 0 in the copy; and its pid, or -1, in the caller. */
int detach_copy(void);
