/* What each source line of a process held over time, as the supervisor added it up. */
#pragma once

#include "analysis/code/own_code.h"
#include "analysis/profile/filter.h"

struct line_level {
    uint64_t live;
    uint64_t replaced; /* Bytes freed so far and allocated again, in blocks like those that it holds. */
};

/* The blocks of one type from one line. */
struct line_course {
    uint32_t stack; /* The one that held most. */
    uint32_t type;
    enum memory_space space;
    struct line_level *levels; /* One for each of the history's times. */
};

/* Works with SCOPED(drop_line_history). */
struct line_history {
    VECTOR(uint64_t) times; /* Of the samples in which all lines are known; in order. */
    VECTOR(struct line_course) courses;
};

/* It has no times if the recording is of format 1, or if a filter or a named wrapper could divide a line's
 * stacks. The largest stacks of each sample are then all that is known. */
struct line_history line_history_find(struct own_code *code, struct filter *filter, uint32_t process);
void drop_line_history(struct line_history *history);

/* For the supervisor: gives equal keys to stacks that allocate at the same line. */
void line_history_keys(struct recording *recording, const uint32_t *stacks, uint64_t *keys, size_t count);
