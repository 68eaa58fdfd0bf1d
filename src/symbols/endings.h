/* Reads from an executable how its process might end where the runtime cannot set the exit status. It errs
 * towards yes for the executable's own code, and does not look into libraries. */
#pragma once

#include <stdbool.h>

struct unseen_endings {
    bool may_exec;      /* It may become another program. So may any script. */
    bool may_skip_scan; /* It may exit without our libc, or forbid the scan's system calls. */
};

struct unseen_endings endings_of_program(const char *path);
