/* The functions that a program defines for LeakSanitizer to call. */
#pragma once

#include "runtime/core/support.h"

/* Logs __lsan_default_suppressions and asks __lsan_is_turned_off. Call before threads are parked. */
void lsan_read_settings(void);
/* By the program, or at the end also by LSAN_OPTIONS. */
bool lsan_is_turned_off(bool is_at_end);

void lsan_start(char **environment);
/* The program has asked for a check in place of the one at its end. */
void lsan_note_final_check(void);
bool lsan_has_checked_finally(void);
