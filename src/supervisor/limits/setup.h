/* Makes a fresh copy of the supervisor fit to be the keeper, without the program inheriting any of that. */
#pragma once

#include "supervisor/limits/watchdog.h"

/* False where the system cannot do it, as in older versions of gVisor. */
bool setup_adopt_orphans(void);
/* Returns the child's pid, or -1 with errno set. With `dies_with_us`, it cannot outlive its limits. */
int setup_start_program(bool dies_with_us, void (*be_program)(void *), void *context);
/* Returns about how much the child had resident before its exec. */
uint64_t setup_become_keeper(const struct watchdog_setup *setup);
