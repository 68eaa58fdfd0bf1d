/* A dangling pointer hides the leak of whichever block next gets its address. Valgrind's remedy, to hold back
 * every freed block, is too slow for `run`. But it is a rare path's one leak that can vanish so, and a rare
 * path's pointer that dangles for long. So the first few blocks of each stack get more care:
 *
 *   - a small block that is freed waits a while before the allocator has it back;
 *   - a new block is exchanged for one at an address where no block has started before, if there is one.
 *
 * A program with a million stacks gets this for as many as a budget of time allows. */
#pragma once

#include "ledger/ledger.h"
#include "runtime/core/support.h"

/* Without `holds_freed` only new blocks get that care, as when a quarantine holds the freed ones. */
void dangling_start(bool holds_freed);

/* Whether the next block of this site gets that care, which the next two calls give. */
bool dangling_cares_for(const struct ledger_row *site_row);

/* How to get another block like one that a hook has got. */
struct block_form {
    size_t alignment; /* 1 for malloc's own; 0 if there is no way, as for an allocator's extensions. */
    bool is_zeroed;
};

/* Returns the block to use. */
void *dangling_exchange(void *block, size_t size, struct block_form form);

/* Has a block that was just counted wait when it is freed. */
void dangling_mark(uintptr_t address, size_t size);

/* Before the program looks at the allocator's figures, or asks it to give memory back. */
void dangling_release_all(void);
