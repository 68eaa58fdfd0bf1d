/* One process's memory over time: its samples, and its start and peak, which no sample need have hit. */
#pragma once

#include "base/vector.h"
#include "recording/reader.h"

struct holding {
    uint32_t stack, type; /* The type of most of the stack's bytes. */
    uint64_t bytes;
    bool is_vendors; /* Only the peak has such. */
};

struct moment {
    uint64_t time, heap;
    bool is_sampled; /* If not, the next two are unknown. */
    uint64_t resident, device;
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

struct history history_find(struct recording *recording, uint32_t process);
/* Leaves the peak with only the program's own largest stacks, as a sample has, so that the two can be
 * compared. */
void history_level_peak(struct history *history);
void drop_history(struct history *history);
