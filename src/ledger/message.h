/* What is said over the supervisor's socket: one message for each connection. */
#pragma once

#include "ledger/ledger.h"

#include <time.h>

enum message_type {
    MESSAGE_LEDGER,   /* With the ledger's descriptor and, after exec, the executable's. */
    MESSAGE_LIBRARY,  /* With the descriptor of a library that the sender has loaded. */
    MESSAGE_GRAPH,    /* With the descriptor of a graph; `library` says whose, and where its log ended. */
    MESSAGE_DOORBELL, /* The sender has a question in its ledger. */
    MESSAGE_PATCHES,  /* With a file's descriptor. The reply has the size and the descriptor of its patch set.
                       */
    MESSAGE_REFUSAL,  /* From memloupe-inject: `pid` runs untracked, for the obstacle in `action`. A file says
                         why. */
    MESSAGE_SCAN,     /* From `memloupe ctl`, which waits for a scan_reply. */
    MESSAGE_ORDER,    /* The same, but the reply has no recording. */
    MESSAGE_WATCH,    /* From `memloupe watch`; the reply has a frame in place of a recording. */
};

/* Where and when a library was loaded. Module records that name this bias later on are about it. */
struct library_load {
    uint64_t image;
    uint64_t bias;
    uint64_t position; /* Where the image's log ended. */
    uint64_t time;
};

struct message {
    uint64_t token;
    uint32_t type;
    int32_t sender;  /* Its pid, for systems that do not say. */
    int32_t pid;     /* The process to scan or to give the order. */
    uint32_t action; /* enum ledger_action */
    union {
        char phase[LEDGER_PHASE_SIZE];
        struct library_load library;
        uint32_t is_program; /* The file to be patched. */
        uint64_t line;       /* Whose stacks the watcher wants. */
    };
};

/* On success it comes with the descriptor of a recording. */
struct scan_reply {
    uint32_t scan;
    char failure[400];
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
