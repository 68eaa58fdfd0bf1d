/* The keeper is a process between the supervisor and the program, which measures the program and enforces its
 * limits. It is apart so that naming stacks cannot make it late, so that the orphans it adopts are the
 * program's alone, and so that it can clean up if memloupe is killed. This is the supervisor's side. */
#pragma once

#include "launch/session.h"
#include "supervisor/limits/watchdog.h"

struct error;
struct recording;

struct keeper {
    int pid;
    int channel; /* Readable when it has news. */
    bool is_done;
    bool has_usage;
    bool root_has_ended;
    int root_status;
    int root_stop; /* The signal that last stopped it, until that is taken. */
    int straggler;
    struct usage_record usage;
    struct watchdog_setup setup;
};

/* `session` is NULL if no process will have a ledger. */
struct error *keeper_new(const struct limits *limits, const struct session *session, struct keeper **out);
/* Accepts NULL. The root's pid stays taken until this call, so it can be signalled safely. */
void keeper_free(struct keeper *keeper);

/* Has the keeper fork a child that calls `be_program`. Returns that one's pid, or -1 with errno set.
 * SIGCHLD must be blocked, like any signal that the program may send to its parent. */
int keeper_start(struct keeper *keeper, void (*be_program)(void *), void *context);

void keeper_listen(struct keeper *keeper);
/* Whether the root has ended. If the caller knows that it has, this waits for its status. */
bool keeper_root_status(struct keeper *keeper, bool is_known_to_have_ended, int *wait_status);
/* A process that has outlived the root, or 0. */
int keeper_straggler(const struct keeper *keeper);

/* Ends what still runs under limits, and records the usage. */
struct error *keeper_finish(struct keeper *keeper, struct recording *recording);
