/* A program may install a seccomp filter that kills it for a system call which it never makes, but we do. */
#pragma once

#include "runtime/core/support.h"

#include <linux/filter.h>

/* Whether the filter answers any call of the runtime's with a signal. An error code is something we cope
 * with. */
bool sandbox_is_fatal(const struct sock_fprog *filter);
/* Ends tracking, and takes away all of the runtime that would make system calls later. */
void sandbox_withdraw(void);
