/* What the control signal can mean: a tick of the heat clock, a scan that wants this thread parked, or a
 * request from the supervisor. Whichever it was, the program must not notice. */
#pragma once

#include "runtime/libc/control_signal.h"

control_handler control_handle;
