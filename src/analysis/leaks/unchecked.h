/* What a run did not see, so that a clean result would prove nothing. */
#pragma once

#include "recording/reader.h"

/* How much a notice puts in doubt. Each includes those before it. */
enum gap { GAP_NONE, GAP_LEAKS, GAP_DEVICE, GAP_HEAP };

enum gap gap_of_notice(enum notice_kind kind);

/* Only the program's own record of the signal tells how a child without a scan has ended. */
bool was_killed_by_program(struct recording *recording, const struct process_record *process);

struct unchecked_query {
    uint32_t process;     /* Or EVERY_OWNER. */
    bool ignores_leaks;   /* Tracking is enough, since only bad calls are judged. */
    bool ignores_running; /* Those will have a verdict of their own. */
};

struct unchecked {
    uint32_t process; /* The first one, or 0 if all were checked. */
    enum gap gap;     /* Of that one. */
    size_t count;
};

/* The processes that fail a gate. Those that the user chose not to follow are not in the recording. */
struct unchecked unchecked_find(struct recording *recording, const struct unchecked_query *query);
