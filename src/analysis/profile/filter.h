/* Narrows a recording to the blocks that the user asked about.
 *
 * An analysis takes a filter, or NULL for none, and reads through it with FILTERED_READ. It needs no other
 * code for filters, so all views agree. Each verdict, such as whether a stack has a matching function, is
 * worked out once and kept in the filter. The recording does not change. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "recording/reader.h"

enum filter_kind {
    FILTER_TYPE,
    FILTER_FUNCTION,
    FILTER_MODULE,
    FILTER_PROCESS,
    FILTER_THREAD,
    FILTER_PHASE,
    FILTER_SPACE,
    FILTER_RANK,
    FILTER_KINDS
};

/* As the options spell them. */
extern const char *const filter_names[];

/* A block passes if, of each kind that has patterns, it matches one. */
struct filter_query {
    struct words patterns[FILTER_KINDS];
    uint64_t least_size;
    uint64_t too_large; /* 0 for no limit. */
};

bool filter_query_is_empty(const struct filter_query *query);
/* False if it takes or leaves each process whole. */
bool filter_query_divides_processes(const struct filter_query *query);

/* Set the first two or four, and zero the rest. Works with SCOPED(drop_filter). */
struct filter {
    struct recording *recording;
    const struct filter_query *query;
    /* If there are any, only the records of these processes are read. That makes it cheap to go through a
     * large recording one process at a time. */
    const uint32_t *only_processes;
    size_t only_count;
    bool used_mean_sizes; /* Some site of varying sizes was judged by its mean. */
    struct map verdicts[FILTER_KINDS];
    struct map stack_verdicts;
    struct map passing_stacks;
    bool has_passing_stacks;
    struct map stack_sizes; /* Whether a stack's blocks vary in size. */
    bool has_stack_sizes;
};

/* As RECORDING_READ, but passes over the records that do not match. */
#define FILTERED_READ(recording, filter, record, owner) \
    filter_read(recording, filter, TABLE_OF(record), record, owner)

struct record_cursor *filter_read(struct recording *recording, struct filter *filter, enum table_id table,
                                  void *record, uint32_t owner);
bool filter_passes_event(struct filter *filter, const struct block_event *event);
bool filter_passes_process(struct filter *filter, uint32_t process);
bool filter_passes_rank(struct filter *filter, uint32_t process);
/* Whether the recording has anything of that name at all. If not, the pattern may be a typing mistake. */
bool filter_finds(struct filter *filter, enum filter_kind kind, const char *pattern);
void drop_filter(struct filter *filter);

/* Whether a pattern names the function, in full, without its parameters, or without its scope too. */
bool function_matches(const char *pattern, const struct stack_frame *frame);
