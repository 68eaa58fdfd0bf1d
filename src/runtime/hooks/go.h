/* Go ends a process with a system call of its own, so only a patch shows that. */
#pragma once

#include <stdint.h>

/* `goroutine` is what the register for that holds. */
_Noreturn void go_exit(int status, uintptr_t goroutine);
