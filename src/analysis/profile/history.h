/* One process's memory over time: its samples, and its start and peak, which no sample need have hit. */
#pragma once

#include "analysis/code/own_code.h"
#include "analysis/profile/filter.h"
#include "base/vector.h"
#include "recording/reader.h"

struct holding {
    uint32_t stack, type; /* The type of most of the stack's bytes. */
    uint64_t bytes;
    bool is_vendors; /* Only the peak has such. */
};

struct moment {
    uint64_t time, heap;
    bool is_sampled; /* If not, the next three are unknown. */
    uint64_t resident, device;
    uint64_t highest; /* Since the moment before; unknown too if it is below `heap`. */
    bool is_peak;
    /* Of host memory. The peak has them all, unless it is a sample; a sample has only the largest, and may
     * have none. */
    VECTOR(struct holding) holdings;
};

/* In order of time. Works with SCOPED(drop_history). */
struct history {
    struct moment *items;
    size_t count, capacity;
};

struct history history_find(struct recording *recording, struct filter *filter, uint32_t process);
/* Makes the holdings of all moments comparable. Returns true if each moment that has any now has all the
 * program's, added up by line and type. Otherwise the peak is cut down to the largest stacks, as a sample is.
 */
bool history_by_line(struct history *history, struct own_code *code, struct filter *filter, uint32_t process);
/* Leaves about `most` moments, among them the first, the last and the peak. */
void history_thin(struct history *history, size_t most);
void drop_history(struct history *history);
