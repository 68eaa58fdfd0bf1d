/* The leak scan. One thread claims the right to scan, parks the others (parking.h), and works from a stack of
 * its own. It gathers the roots (roots.h, kernel_roots.h), follows every word that points into a block
 * (mark.h), and logs the verdicts added up by site (findings.h). Nothing in it may allocate or wait for a
 * lock of the program's, since a parked thread may hold any. */
#pragma once

#include "runtime/scan/origin.h"
#include "runtime/unwind/walker.h"

enum scan_ending { SCAN_AT_EXIT, SCAN_AT_SIGNAL };

/* Makes the caller the one thread that may scan. False if it is already, or is not to wait for another. */
bool scan_claim(bool wait);
void scan_give_up_claim(void);
bool scan_is_mine(void);
void scan_reset(void);

/* Whether this is a forked child with one thread, which has freed all that it answers for. Scanning a large
 * parent's heap for nothing would make fork slow. */
bool scan_is_needless(void);
/* Needs the claim, and keeps it; the other threads stay parked. `origin` is NULL if the scan is needless. */
void scan_at_end(enum scan_ending ending, const struct origin *origin);

/* Returns the supervisor's count of leaks. */
int scan_for_program(struct call call);
/* Sends only the graph, from a call that is about to free `block`. False if another scan is under way. */
bool scan_for_peak(struct call call, uintptr_t block);
/* From the control signal's handler. Does nothing unless the supervisor has asked and this is a good moment.
 */
void scan_for_supervisor(const ucontext_t *context);
