/* One process's errors, grouped, ordered and counted as Valgrind does. */
#pragma once

#include "analysis/leaks/bad_calls.h"
#include "analysis/leaks/leaks.h"

enum leak_check { LEAK_CHECK_NO, LEAK_CHECK_SUMMARY, LEAK_CHECK_FULL };

struct valgrind_policy {
    enum leak_check leak_check; /* Only a full check makes errors of leaks. */
    unsigned error_kinds;
    unsigned callers;    /* How many frames of a stack count. */
    unsigned resolution; /* How many tell loss records apart, if fewer; or 0. */
    bool whole_stacks;   /* Loss records are not merged, since a baseline tells them apart by any frames. */
    bool mismatched_frees;
};

struct error_count {
    uint64_t errors, contexts;
};

struct valgrind_verdict {
    const struct process_record *process;
    bool scanned;
    struct leak_list leaks;     /* The loss records, smallest first, hidden ones too. */
    struct bad_call_list calls; /* Its own, a row for each context. */
    struct amount in_use;
    struct error_count found, suppressed; /* With what a forked child inherits. */
};

/* Judges one scan alone, or for 0 the end of the process. Suppressions then hold this verdict's counts. */
struct valgrind_verdict valgrind_judge(struct recording *recording, struct rules *rules,
                                       const struct valgrind_policy *policy, uint32_t process, uint32_t scan);
void drop_valgrind_verdict(struct valgrind_verdict *verdict);
