/* The functions that a program defines for LeakSanitizer to call. */
#pragma once

#include "runtime/core/support.h"

/* Logs __lsan_default_suppressions and asks __lsan_is_turned_off. Call before threads are parked. */
void lsan_read_settings(void);
bool lsan_is_turned_off(void);
