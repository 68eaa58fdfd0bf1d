/* Decides which of a scan's findings are leaks, and which of those fail a run.
 *
 * A scan records blocks by kind: definitely, indirectly or possibly lost, or still reachable. A process
 * that had no scan has only its live blocks, of the kind "unscanned". leaks_find() merges these records
 * into one row for each process, kind, stack, type and phase, and then judges each row. A row is "hidden"
 * if it is a vendor library's, or if a suppression or the baseline covers it. Hidden rows stay in the
 * list, but are left out of the totals by kind and are never errors. */
#pragma once

#include "analysis/profile/filter.h"
#include "analysis/rules/rules.h"

struct amount {
    uint64_t bytes, blocks;
};

struct leak {
    uint32_t process, thread, stack, type, phase;
    enum memory_space space;
    uint64_t size;
    enum leak_kind kind;
    uint64_t bytes, blocks;
    struct amount held; /* What is indirectly lost through these blocks. */
    const char *preview, *root;
    uint32_t scan;
    const char *ring; /* As in a ring_record, if a block is on a lost cycle. */
    enum ring_kind ring_kind;
    bool is_unreleased; /* On a device when the program exited: an error, whatever holds it. */
    bool is_vendors;    /* See analysis/code/vendor.h. */
    const char
        *pool; /* The framework that keeps it, which then counts as a vendor; see analysis/gpu/pools.h. */
    /* Possibly lost, with no other sign of a leak. Healthy programs have such blocks, so it is no error. */
    bool is_doubtful;
    bool is_error;
    const char *hidden_by;           /* A suppression's name, "baseline", "vendor", "pool" or NULL. */
    struct suppression *suppression; /* Not set by the baseline. */
};

struct leak_query {
    uint32_t process; /* Or EVERY_OWNER. */
    uint32_t scan;    /* 0 for each process's last state. */
    unsigned kinds;   /* Those to list; the totals cover the others too, as if nothing hid them. */
    bool with_repeated;
    bool as_valgrind;     /* What is unreleased is definitely lost, and nothing is doubtful. */
    bool by_thread;       /* And by size class. */
    unsigned merge_depth; /* Stacks that agree in this many frames share a row; 0 for whole stacks. */
    unsigned match_depth; /* How many frames suppressions see; 0 for all. */
};

struct leak_list {
    VECTOR(struct leak) rows;                 /* Each process's rows lie together. */
    struct amount totals[LEAK_UNSCANNED + 1]; /* Without what is hidden. */
    struct amount doubtful;                   /* A part of the possibly lost total. */
    struct amount hidden;
    struct amount hidden_lost; /* The part of `hidden` that has leaked. */
    struct amount vendors;     /* This and the next two are in no other total. */
    struct amount unreleased;  /* Device, pinned and managed memory. */
    uint64_t unreleased_objects;
    struct arena arena;
};

/* Its kind as a LEAK_BIT. Unreleased device memory also counts as definitely lost. */
static inline unsigned leak_kinds(const struct leak *leak)
{
    return LEAK_BIT(leak->kind) | (leak->is_unreleased ? LEAK_BIT(LEAK_DEFINITE) : 0);
}

/* Whether it is called a leak, unless it is hidden. */
static inline bool leak_is_lost(const struct leak *leak)
{
    return leak_kinds(leak) & LEAKS_LOST && !leak->is_doubtful;
}

struct leak_list leaks_find(struct recording *recording, struct filter *filter, struct rules *rules,
                            const struct leak_query *query);
/* By bytes, with what each holds. */
void leaks_sort_largest_first(struct leak_list *list);
int leaks_compare_largest_first(const void *first, const void *second);
/* These two count the rows that are not hidden. */
size_t leaks_count_lost(const struct leak_list *list);
size_t leaks_count_errors(const struct leak_list *list);
void drop_leak_list(struct leak_list *list);

/* Equal for stacks whose innermost `depth` frames are; 0 compares whole stacks. */
uint64_t stack_key(struct recording *recording, uint32_t stack, unsigned depth);
