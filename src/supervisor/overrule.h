/* Replaces the exit status of a program that has no runtime in it to do so. */
#pragma once

#include "supervisor/listener.h"

/* Forks, and returns only in the child, or with an error. The parent keeps nothing of `listener` or of
 * `descriptor`, passes signals on, and exits with `status` unless a signal kills the child. */
struct error *overrule_exit_status(int status, struct listener *listener, int descriptor);
