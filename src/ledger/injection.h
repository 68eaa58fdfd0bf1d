/* What passes between the supervisor and a runtime that it has put into a process with ptrace. The supervisor
 * writes this structure, which is a variable of the runtime's, and has a thread of the program run the
 * runtime's entry point. Addresses are the process's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ledger/patches.h"

#define INJECTION_SYMBOL "memloupe_injection"

enum injection_order {
    ORDER_START,   /* Get ready, with the gate closed. The supervisor then writes the patches and opens it. */
    ORDER_LEAVE,   /* The patches are gone and the gate is closed: give everything back. */
    ORDER_ABANDON, /* The same, but a thread may still use our memory. */
};

enum injection_state {
    INJECTION_FRESH,
    INJECTION_STARTED,
    INJECTION_LEFT, /* Only its code is still of use, and another start may reuse that. */
    INJECTION_ABANDONED,
};

enum injection_outcome {
    OUTCOME_PENDING,
    OUTCOME_DONE,
    OUTCOME_BUSY, /* A thread is in a hook. */
    OUTCOME_NO_ROOM,
    OUTCOME_NO_LEDGER,
};

enum { INJECTED_THREAD_STORAGE = 448, INJECTION_LEFTOVERS = 32, GATE_VALUE_CLOSED = 1, GATE_VALUE_OPEN = 2 };

struct injected_module {
    uint64_t set;    /* A struct patch_set. */
    uint64_t object; /* The loader's link_map, or 0 for a static program. */
};

struct injection {
    uint32_t order, state;
    _Atomic uint32_t outcome;

    /* For ORDER_START. */
    bool is_attached; /* The program has been running. */
    bool is_musl;
    bool has_filter, locks_memory;
    bool has_several_news; /* More than one module defines operator new. */
    uint32_t busy_threads; /* That may be inside the allocator at this moment. */
    uint64_t supervisor;   /* Its socket's address. */
    uint64_t session_entry, arguments, environment, auxiliary_vector, initial_stack;
    uint64_t first_object; /* In the loader's list, or 0. */
    uint64_t loader;       /* An address in glibc's. */
    uint64_t program_bias;
    uint64_t spare_code; /* The supervisor's note to its successors; see inject/remote.h. */
    uint64_t modules, module_count;

    /* Its answer. */
    uint64_t gate;
    uint64_t patches, patch_count; /* Of struct placed_patch. */
    /* Mappings that must stay for now, since a thread may yet pass through. The next start removes them. */
    struct {
        uint64_t start, size;
    } leftovers[INJECTION_LEFTOVERS];
};
