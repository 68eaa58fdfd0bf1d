/* The state of the runtime as a whole. process/start.c brings it up, in a new image and after a fork. */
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

INTERNAL struct gate gate;
INTERNAL struct session session;

void runtime_start(void);
/* Ends tracking for good; the program goes on. */
void runtime_stop(enum ledger_trouble trouble);
/* The same, and from then on the runtime makes no system call of its own, here or in children. */
void runtime_withdraw(enum ledger_trouble trouble);
bool runtime_has_withdrawn(void);
/* Whether the caller is the process that the ledger describes, which a vfork child is not. */
bool runtime_owns_ledger(void);

/* Hooks can run before our constructor, so each starts with this. */
static inline bool runtime_is_tracking(void)
{
    if (unlikely(gate.generation == GATE_UNSET))
        runtime_start();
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
