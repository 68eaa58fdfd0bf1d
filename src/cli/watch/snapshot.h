/* Runs `memloupe ctl PID snapshot` in a child, so that the screen goes on meanwhile. */
#pragma once

#include "base/text.h"

struct snapshot {
    int child;  /* 0 if none is being taken. */
    int output; /* Readable when snapshot_advance has something to do. */
    struct text printed;
};

/* Both return what to tell the user, or NULL. The caller frees it. */
char *snapshot_begin(struct snapshot *snapshot, int pid);
char *snapshot_advance(struct snapshot *snapshot);
