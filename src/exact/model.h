/* One thread's way through a target's caches. Unless memloupe is measuring heat, it does nothing. */
#pragma once

#include "exact/caches.h"

#define INTERNAL extern __attribute__((visibility("hidden")))

enum { PENDING_ENTRIES = 4096 };

/* What the common case needs: an access to the most recent line of its set. */
struct model_front {
    const uint64_t *tags;
    uint64_t set_mask;
    uint32_t ways, shift;
    int64_t until_report; /* Accesses. */
    /* Function entries wait here, since their hook may touch no register and so can call nothing. */
    uintptr_t *entries;
    uint64_t entry_count;
    struct model *model;
};

INTERNAL _Thread_local struct model_front model_front;

void model_access_slowly(uintptr_t address, size_t size);
/* Within one line, when no report is due. */
void model_access_line(uintptr_t address);

static inline void model_access(uintptr_t address, size_t size)
{
    struct model_front *front = &model_front;
    uint64_t line = address >> front->shift;
    if (__builtin_expect(--front->until_report <= 0 || (address + size - 1) >> front->shift != line, 0))
        model_access_slowly(address, size);
    else if (front->tags[(line & front->set_mask) * front->ways] != line)
        model_access_line(address);
}

/* As one access for each line. `from` may be NULL. */
void model_copy(const void *to, const void *from, size_t size);

#define MODEL_NOTE_ENTRY()                                                     \
    do {                                                                       \
        if (model_front.entries)                                               \
            model_front.entries[model_front.entry_count++ % PENDING_ENTRIES] = \
                (uintptr_t)__builtin_return_address(0);                        \
    } while (0)
