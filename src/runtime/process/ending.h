/* The last things that a process does: it is scanned, and in Valgrind mode waits for its verdict. Other
 * threads are left parked, so they never see the signal that stopped them. */
#pragma once

#include "runtime/scan/origin.h"
#include "runtime/scan/scan.h"

/* Registers the handlers for exit and quick_exit. Call before anyone else does, so that they run last. */
void ending_start(void);
void ending_note_quick_exit(int status);

_Noreturn void ending_by_exit(int status, struct call call);
/* The same for a thread whose state is not to be found from the call. */
_Noreturn void ending_by_exit_from(int status, const struct origin *origin);
/* Returns, and the caller lets the signal kill the process. */
void ending_by_signal(int number, const ucontext_t *context);
/* Waits while the supervisor prints a new error. Under --exit-on-first-error the process may end there. */
void ending_at_bad_call(void);
/* Waits until the supervisor has read the ledger, and returns its answer; or -1. */
int ending_await_supervisor(void);
/* For musl, whose abort no unwind table names: its caller's state. */
void ending_note_abort(const struct origin *origin);
/* Whether abort raised the signal that interrupted this context. */
bool ending_is_abort(const ucontext_t *context);
/* From the control signal's handler: scans and dies. It returns if this is a bad moment. */
void ending_at_limit(const ucontext_t *context);
