/* A mode is something that the runtime does to blocks besides counting them: sampling, a quota, a trace.
 *
 * Each is a table of optional calls, and start-up lists those that the session asks for. The accounting makes
 * the calls on its slow ways and knows no mode by name. The fast ways make none, so a mode that must see
 * every call says so, and only then does the run pay for it. */
#pragma once

#include "ledger/functions.h"
#include "runtime/heap/lane.h"

/* A block on its way into the counts or out of them. */
struct counted_block {
    uintptr_t address;
    size_t size;
    uint64_t slot; /* 0 if we do not know the block. */
    uint64_t note; /* Kept with the block, for the one mode that keeps_notes. */
    struct weight {
        uint64_t blocks, bytes;
    } weight;         /* What it counts for. */
    bool is_in_heap;  /* And not in a pool or on a device. */
    bool is_withheld; /* The call is a bad one that the allocator must not see. */
};

struct heap_call {
    struct lane *lane;
    struct call call;
    enum ledger_function function;
};

/* Calls a function, and returns false if that faulted. `fault` may be NULL. */
typedef bool fault_catcher(void (*function)(void *), void *argument, uintptr_t *fault);

struct block_mode {
    bool sees_all_allocations, sees_all_frees;
    bool keeps_notes;

    /* May choose another site, a weight and a note. False if the block is not to be tracked. */
    bool (*admit)(struct lane *lane, struct site *site, struct counted_block *block);
    /* The block has left the map, and its address is still its own. Sets the weight that `admit` did. */
    void (*take)(struct lane *lane, struct counted_block *block);
    /* Undoes that, after a realloc that failed. */
    void (*put_back)(struct lane *lane, const struct counted_block *block);
    /* The free is final. `row` has counted it, and is NULL for a block of an ancestor's. */
    void (*release)(struct lane *lane, const struct counted_block *block, const struct ledger_row *row);
    /* True if the mode keeps the block from the allocator for now. */
    bool (*hold)(struct heap_call call, const struct counted_block *block, const struct ledger_row *row);
    /* The program frees what is no live block, or one of another family. */
    void (*misuse)(struct heap_call call, struct counted_block *block);
    /* A scan is about to begin, and all other threads are parked. */
    void (*inspect)(fault_catcher *try_call);
};

enum { MODE_LIMIT = 16 };

struct modes {
    const struct block_mode *active[MODE_LIMIT + 1]; /* Ends in NULL. */
    bool see_all_allocations, see_all_frees, keep_notes;
    bool admit_any; /* One of them has `admit`. */
};

INTERNAL struct modes modes;

/* At start-up. Modes are called in the order in which they were added. */
void modes_add(const struct block_mode *mode);

/* Makes one of the calls that return nothing, in each mode that has it. */
#define MODES_CALL(member, ...)                                              \
    for (const struct block_mode *const *mode = modes.active; *mode; mode++) \
        if ((*mode)->member)                                                 \
    (*mode)->member(__VA_ARGS__)

bool modes_admit(struct lane *lane, struct site *site, struct counted_block *block);
bool modes_hold(struct heap_call call, const struct counted_block *block, const struct ledger_row *row);
