/* The state of the runtime as a whole: whether it is tracking, and what it has been asked to do.
 *
 * Every hook starts at the gate. It is unset in a new image and in a forked child, where the first hook to
 * come has the runtime started; then it holds a generation, until tracking stops and it is closed for good.
 */
#pragma once

#include "arch/arch.h"
#include "launch/session.h"
#include "ledger/ledger.h"
#include "runtime/core/support.h"

enum { GATE_UNSET = 0, GATE_CLOSED = 1, GATE_FIRST_GENERATION = 2 };

/* What every hook reads. The kernel zeroes its page in a forked child, so that a fork which bypasses libc's
 * handlers is noticed before the child writes to its parent's ledger. */
struct gate {
    /* Also changes when a library is unloaded or a period begins, which makes threads drop what they remember
     * of stacks. */
    _Alignas(ARCH_LARGEST_PAGE) _Atomic uint64_t generation;
    _Atomic uint64_t peak_epoch;
};

/* Where `run` and Valgrind mode differ. life/start.c chooses; no other code knows which of them it is in. */
struct policy {
    bool quarantines;    /* Freed blocks wait, and bad frees do not reach the allocator. */
    bool keeps_contents; /* A new block is not zeroed, so that reading it unwritten goes wrong as alone. */
    bool awaits_verdict; /* An ending process takes its exit status from the supervisor. */
    bool answers_for_inherited; /* A forked child is judged on all that it holds. */
    bool releases_libraries;    /* libc and libstdc++ free their own blocks before the last scan. */
    bool serves_requests;       /* Valgrind's client requests are answered. */
    bool explains_memory;       /* Mappings, resident pages and vtables are recorded too. */
    bool obeys_window;          /* The program may pause and reset the counts. */
};

INTERNAL struct gate gate;
INTERNAL struct session session;
INTERNAL struct policy policy;

/* The one call upwards through the layers: life/ defines it, since a hook can run before any constructor. */
void runtime_awaken(void);
/* Ends tracking for good; the program goes on. */
void runtime_stop(enum ledger_trouble trouble);
/* From now on the runtime makes no system call of its own, here or in children. */
void runtime_fall_silent(void);
bool runtime_has_withdrawn(void);
/* Whether the caller is the process that the ledger describes, which a vfork child is not. */
bool runtime_owns_ledger(void);

/* Hooks can run before our constructor, so each starts with this. */
static inline bool runtime_is_tracking(void)
{
    if (unlikely(gate.generation == GATE_UNSET))
        runtime_awaken();
    return gate.generation != GATE_CLOSED;
}

static inline void gate_advance(void)
{
    uint64_t generation = gate.generation;
    if (generation != GATE_CLOSED)
        atomic_compare_exchange_strong(&gate.generation, &generation, generation + 1);
}

static inline bool session_has(enum session_flag flag)
{
    return session.flags & flag;
}
