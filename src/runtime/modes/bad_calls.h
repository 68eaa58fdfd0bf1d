/* Logs wrong calls to the allocator and wrong accesses to its blocks, once for each kind and stack, and
 * counts the repeats. */
#pragma once

#include "ledger/bad_calls.h"
#include "runtime/heap/block_map.h"
#include "runtime/heap/sites.h"

/* `after_each` may be NULL. It is called once a new one has been logged, and may end the process. */
void bad_calls_start(void (*after_each)(void));

/* While the count that this changes is above 0, the thread's errors are dropped. */
void bad_calls_mute(int change);

/* Accesses to the range are dropped from now on, or no longer. */
void bad_calls_mute_range(struct range range, bool mutes);

/* The members are as in struct ledger_bad_call. Pointers may be NULL. */
struct misuse {
    enum ledger_bad_call_kind kind;
    uintptr_t address;
    size_t size;
    uintptr_t source;
    struct ledger_block block;
    const char *function, *argument;
    const void *instruction;
};

COLD void bad_call_report(struct lane *lane, uint32_t context, const struct misuse *bad);

/* A double or an invalid free. */
COLD void bad_call_unknown_block(struct lane *lane, struct call call, enum ledger_function function,
                                 uintptr_t address);
/* For a failed allocation: a size with its top bit set was most likely a negative number. */
COLD void bad_call_check_size(struct lane *lane, struct call call, enum ledger_function function,
                              size_t size);

/* A patched allocator frees a block that it was never seen to hand out, or with an address of 0, shows in
 * some other way that we miss calls. That is our fault and not the program's, but no leak can then be proved.
 */
void bad_calls_note_unseen(uintptr_t address);
/* Until the next call, such a free of this block is to be expected: it was a pool's. */
void bad_calls_expect_unseen(uintptr_t address);
