/* The supervisor's mapping of one ledger. The program can write anything there at any moment, so every size
 * and position is read once and checked, and records are copied before they are used. */
#pragma once

#include "base/vector.h"
#include "ledger/ledger.h"

#include <stdbool.h>

struct ledger_view {
    struct ledger_header *header; /* NULL once closed. It moves when more of the log is read. */
    size_t mapped;
    size_t file_size;
    size_t position;
    uint32_t first_context;
    bool damaged;
    VECTOR(char) copy;
};

struct record_copy {
    enum ledger_record_type type;
    size_t size;
    const void *bytes; /* Followed by a NUL. They last until the next record is read. */
};

/* The descriptor stays the caller's. False if it is no ledger. */
bool ledger_view_open(struct ledger_view *view, int descriptor);
void ledger_view_close(struct ledger_view *view);

/* An unfinished record is waited for, unless its writer is `stopped`, in which case it is passed over. */
bool ledger_view_next(struct ledger_view *view, bool stopped, struct record_copy *record);

/* NULL if the context is not one of this ledger's. */
static inline const struct ledger_row *ledger_view_row(const struct ledger_view *view, uint32_t context)
{
    size_t index = (size_t)context - view->first_context;
    return index < view->mapped / sizeof(struct ledger_row) ? (const struct ledger_row *)view->header + index
                                                            : NULL;
}
