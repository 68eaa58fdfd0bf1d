/* Valgrind's --track-fds: which descriptors are open at the end, and what opened them. */
#pragma once

#include "ledger/functions.h"
#include "runtime/unwind/walker.h"

void descriptors_note_inherited(void);
/* `number` may be a failed call's -1. */
void descriptors_note_opened(struct call call, enum ledger_function function, int number);
void descriptors_log_open(void);
