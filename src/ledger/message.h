/* What is said over the supervisor's socket: one message for each connection. */
#pragma once

#include "ledger/ledger.h"

#include <time.h>

enum message_type {
    MESSAGE_LEDGER,   /* With the ledger's descriptor and, after exec, the executable's. */
    MESSAGE_DOORBELL, /* The sender has a question in its ledger. */
    MESSAGE_SCAN,     /* From `memloupe ctl`, which waits for a scan_reply. */
    MESSAGE_ORDER,    /* The same, but the reply has no recording. */
};

struct message {
    uint64_t token;
    uint32_t type;
    int32_t pid;     /* The process to scan or to give the order. */
    uint32_t action; /* enum ledger_action */
    char phase[LEDGER_PHASE_SIZE];
};

/* On success it comes with the descriptor of a recording. */
struct scan_reply {
    uint32_t scan;
    char failure[200];
};

static inline uint64_t ledger_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static inline uint64_t ledger_now(void)
{
    return ledger_clock(CLOCK_MONOTONIC);
}
