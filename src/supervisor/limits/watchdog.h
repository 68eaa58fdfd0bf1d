/* The keeper's own side: starts the program, looks at it more often as it nears a limit, and stops it. */
#pragma once

#include "recording/usage_records.h"
#include "supervisor/limits/limits.h"
#include "supervisor/listener.h"

struct watchdog_setup {
    struct limits limits;
    /* To the supervisor. Anything that comes from there, or its end, asks the keeper to finish. */
    int channel;
    struct listener inbox; /* For ledgers; not open if there will be none. */
};

enum news_kind {
    NEWS_STARTED,      /* The root's pid, or minus an errno. */
    NEWS_ROOT_STOPPED, /* The signal that stopped it. */
    NEWS_ROOT_ENDED,   /* Its wait status. */
    NEWS_STRAGGLER,    /* The pid of a process that has outlived it. */
    NEWS_SIGNAL,       /* One that the root sent to its parent. */
    NEWS_USAGE,        /* The last. */
};

struct keeper_news {
    enum news_kind kind;
    int number;
    struct usage_record usage;
};

_Noreturn void watchdog_run(const struct watchdog_setup *setup, void (*be_program)(void *), void *context);
