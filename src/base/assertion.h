/* Invariants of memloupe's own code, checked in the builds that the tests run.
 *
 * An assertion states what our code guarantees. Anything that a ledger, a file or a user can get wrong needs
 * an error instead. In other builds the condition is compiled but never evaluated. */
#pragma once

__attribute__((noreturn, cold)) void assertion_fail(const char *condition, const char *file, int line);

#define ASSERT(condition) \
    (MEMLOUPE_ASSERTIONS && !(condition) ? assertion_fail(#condition, __FILE__, __LINE__) : (void)0)
