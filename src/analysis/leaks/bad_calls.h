/* Bad frees, impossible sizes and wrong accesses, in the order in which they happened. */
#pragma once

#include "analysis/profile/filter.h"
#include "analysis/rules/rules.h"

struct bad_call {
    struct bad_call_record record;
    struct suppression *suppression;
};

struct bad_call_list {
    VECTOR(struct bad_call) rows;
    struct arena arena;
};

/* The size under which Valgrind would report the access, or 0 if that cannot be told: it sees a function of
 * libc's, or a write that we find later, as a series of small accesses. */
uint64_t bad_call_access_size(struct recording *recording, const struct bad_call_record *record);

/* Finds its suppression. False if the record turns out to be no error. */
bool bad_call_judge(struct bad_call *call, struct recording *recording, struct rules *rules, unsigned depth);

/* Adds those of one process, or of EVERY_OWNER to a list. Suppressions see `depth` frames, or all for 0. */
void bad_calls_find(struct bad_call_list *list, struct recording *recording, struct filter *filter,
                    struct rules *rules, uint32_t process, unsigned depth);
/* How many rows are not suppressed. */
size_t bad_calls_count(const struct bad_call_list *list);
void drop_bad_call_list(struct bad_call_list *list);
