/* Moves the first instructions of a function out of the way of a patch, if that is safe. */
#pragma once

#include "ledger/patches.h"
#include "supervisor/patches/code_file.h"

/* Returns NULL, or why it cannot be done, as a clause. `address` is where the patch goes. */
const char *trampoline_make(const struct code_file *file, uint64_t address, struct trampoline *trampoline);

/* A call, jump or branch. */
struct transfer {
    uint64_t from, to;
};

struct transfers {
    struct transfer *items;
    size_t count, capacity;
};

#define TRANSFERS_ALL UINT64_MAX

/* Those that lead to the keys of `targets`. A key's value is TRANSFERS_ALL, or the size of a function whose
 * own jumps alone are wanted. */
struct transfers transfers_find(const struct code_file *file, const struct map *targets);
/* Adds the targets that the next one needs to know of. */
void transfers_watch_patch(struct map *targets, const struct code_symbol *function, uint64_t address);
const char *transfers_forbid_patch(const struct transfers *transfers, const struct code_symbol *function,
                                   uint64_t address);

/* Whether no call through a pointer or into another library can be found in it, or in what it calls. */
bool function_seems_leaf(const struct code_file *file, const struct code_symbol *function);
