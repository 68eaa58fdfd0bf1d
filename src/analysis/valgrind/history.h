/* What the leak checks that a running process has asked for leave behind: their errors count at its end, and
 * each may be compared with the one before. */
#pragma once

#include "analysis/valgrind/verdict.h"

/* A zeroed one is empty. */
struct check_history {
    VECTOR(struct past_checks) processes;
};

/* Gives each row of the verdict its figures at the process's last check, and adds rows for what has gone. */
void history_compare(struct check_history *history, struct recording *recording,
                     const struct valgrind_policy *policy, struct valgrind_verdict *verdict,
                     enum leak_changes changes);
/* Keeps the verdict's rows, and with `counts` its errors. */
void history_add(struct check_history *history, const struct valgrind_verdict *verdict, bool counts);
/* Adds the errors of all earlier checks to a verdict. */
void history_count_errors(struct check_history *history, struct valgrind_verdict *verdict);
void drop_check_history(struct check_history *history);
