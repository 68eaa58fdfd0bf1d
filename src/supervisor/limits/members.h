/* The keeper's descendants. It adopts their orphans, so none can leave.
 *
 * A member is held by a descriptor of its folder in /proc, which stays with the process and not with its
 * number. Every signal goes through that, so it cannot reach a stranger. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "ledger/ledger.h"

#include <signal.h>
#include <stdbool.h>

struct cpu_time {
    uint64_t precise, ticks;
};

struct member {
    int pid;
    int folder;

    /* As last read. */
    int parent;
    char state;
    uint64_t threads;
    bool has_executed; /* Since it was forked. */
    uint64_t stack_start;
    struct cpu_time cpu;
    uint64_t cpu_moved_at;
    uint64_t children_cpu; /* Of those that it has waited for. */

    struct ledger_header *ledger; /* Only the header is mapped. NULL unless the runtime is in it. */
    uint64_t ledger_stack_start;
    uint64_t cpu_at_halt;
    size_t turn;          /* Chooses the thread for the next control signal. */
    bool is_frozen;       /* By us. */
    bool will_be_adopted; /* If its parent ends. */
};

struct members {
    VECTOR(struct member) list; /* Parents before their children. */
    struct map positions;       /* By pid; from 1. */
    /* The root is not reaped, so that its pid stays taken for the supervisor. */
    int root;
    bool root_has_ended;
    int root_status;
    /* If not, an orphan is a member only if it was found before its parent ended, or has a ledger. */
    bool adopts_orphans;

    uint32_t ever_seen;
    uint32_t changes;         /* Arrivals and departures. */
    struct cpu_time departed; /* As last read. */
    uint64_t reaped_cpu;      /* Of the keeper's own children, with all that they waited for. */
    uint64_t finished_scans;  /* Their CPU time, from ledgers that are no longer mapped. */
    uint64_t ended_peak;      /* The largest resident size that a reaped child reported. */
    uint64_t ledgers_peak;    /* The same from those ledgers, and what it leaves out. */
    uint64_t ledgers_own_memory;
    bool has_had_ledger;
};

/* Looks for new ones. Its cost follows the number of threads. */
void members_discover(struct members *members);
/* Reads each one's state and clocks, and drops those that are gone. */
void members_read(struct members *members);
/* Collects the keeper's children that have ended. Returns whether no member is left alive. */
bool members_reap(struct members *members);

struct member *members_find(const struct members *members, int pid);
/* For a process that has sent its ledger. Finds one that has yet to be discovered too. */
struct member *members_admit(struct members *members, int pid);

static inline bool member_is_alive(const struct member *member)
{
    return member->state != 'Z' || member->threads > 1;
}

/* `info` may be NULL. */
bool member_signal(const struct member *member, int number, siginfo_t *info);
/* To each of its threads in turn, for the reason given at proc_send_control_signal(). */
bool member_send_control_signal(struct member *member);

/* Sends SIGSTOP so that it acts at once. One for the process would wait until its main thread next runs. */
bool member_freeze(const struct member *member);

/* Reads a small file whole, and ends it with a NUL. */
bool read_proc_file(int folder, const char *name, char *text, size_t size);
/* The number after the first `label` in the text, or 0. */
uint64_t number_labelled(const char *text, const char *label, int base);
