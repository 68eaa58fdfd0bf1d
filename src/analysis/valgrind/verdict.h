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

/* Which loss records of a check matter, next to those of the check before. */
enum leak_changes { CHANGES_IGNORED, CHANGES_UPWARDS, CHANGES_ANY };

struct suppression_use {
    const struct suppression *entry;
    uint64_t count;
    struct amount hidden; /* Of leaks. */
};

/* A vector, in the order of the user's files. */
struct suppression_uses {
    struct suppression_use *items;
    size_t count, capacity;
};

struct valgrind_verdict {
    const struct process_record *process;
    bool scanned;
    struct leak_list leaks;     /* The loss records, smallest first, hidden ones too. */
    struct bad_call_list calls; /* Its own, a row for each context. */
    enum leak_changes changes;
    VECTOR(struct amount) earlier; /* Then: what the first of those rows had before. */
    struct amount in_use;
    struct error_count found, suppressed; /* With what a forked child inherits. */
    struct suppression_uses uses;
};

/* Equal for the bad calls of a process that Valgrind takes for one error; 0 if it is not to be shown at all.
 */
uint64_t valgrind_context_of(struct recording *recording, const struct valgrind_policy *policy,
                             const struct bad_call *call);

/* Judges one scan alone, or for 0 the end of the process. */
struct valgrind_verdict valgrind_judge(struct recording *recording, struct rules *rules,
                                       const struct valgrind_policy *policy, uint32_t process, uint32_t scan);
void drop_valgrind_verdict(struct valgrind_verdict *verdict);

/* How many frames tell loss records apart; 0 for all. */
unsigned valgrind_merge_depth(const struct valgrind_policy *policy);
/* With what is lost through it. */
struct amount valgrind_earlier_amount(const struct valgrind_verdict *verdict, const struct leak *leak);
bool valgrind_leak_matters(const struct valgrind_verdict *verdict, const struct leak *leak);
/* For the verdict on one scan: counts its errors anew. */
void valgrind_count_leak_errors(struct valgrind_verdict *verdict, const struct valgrind_policy *policy);
