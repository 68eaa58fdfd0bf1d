/* Bad frees and impossible sizes, in the order in which they happened. */
#pragma once

#include "analysis/rules/rules.h"

struct bad_call {
    struct bad_call_record record;
    struct suppression *suppression;
};

struct bad_call_list {
    VECTOR(struct bad_call) rows;
    struct arena arena;
};

/* Adds those of one process, or of EVERY_OWNER to a list. Suppressions see `depth` frames, or all for 0. */
void bad_calls_find(struct bad_call_list *list, struct recording *recording, struct rules *rules,
                    uint32_t process, unsigned depth);
/* How many rows are not suppressed. */
size_t bad_calls_count(const struct bad_call_list *list);
void drop_bad_call_list(struct bad_call_list *list);
