/* Recycled memory still holds the pointers of its last use, and those would hide leaks. So every block is
 * scrubbed when it is handed out, in one of two ways.
 *
 * Zeroing is the usual way. A small block is zeroed without a look, which need not wait for cold memory. A
 * large one is read first, so that its untouched pages stay so. Sifting clears only the words that the scan
 * could take for pointers, which differ from run to run anyway. It is for runs in which the old contents
 * matter: under MALLOC_PERTURB_, over an allocator that may fill blocks itself, and in Valgrind mode without
 * the checks of the heap, where a read of unwritten memory should go wrong as it does alone.
 *
 * One kind of block is let off: a large buffer that a loop has taken and freed many times. If it is live at a
 * scan, what only it points to is possibly lost. */
#pragma once

#include "ledger/ledger.h"
#include "runtime/core/support.h"

#include <string.h>

/* Blocks below this size are zeroed. It is 0 when none are. */
INTERNAL size_t scrub_zeroes_below;

/* Learns what the allocator has been told to fill blocks with. */
void scrub_read_environment(char **environment);
/* Without this nothing is scrubbed, as when no scan will come. Where blocks are `checked`, old contents are
 * gone and not worth keeping. Unless `fill` is negative, blocks are filled with it instead. */
void scrub_start(bool checked, int fill);
/* The program has set glibc's M_PERTURB. */
void scrub_set_perturbation(int byte);
/* The byte that glibc fills freed blocks with, or 0. */
int scrub_perturbation(void);
/* From now on blocks are scrubbed up to their usable size, as the scan will read them. */
void scrub_cover_slack(void);

/* Calls back with each live block that was not scrubbed. */
void scrub_each_skipped(void (*visit)(struct range));
/* What realloc makes of such a block is one too. */
void scrub_follow_move(struct range old, struct range moved);

/* Sifts any readable, aligned range. */
void scrub_sift(struct range range);
/* Scrubs a block but for its first `kept` bytes. */
void scrub_rest(const struct ledger_row *site_row, struct range block, size_t kept);

HOT_INLINE void scrub_block(const struct ledger_row *site_row, char *block, size_t size)
{
    enum { STORE = 16 };
    if (unlikely(size >= scrub_zeroes_below)) {
        scrub_rest(site_row, (struct range){ (uintptr_t)block, (uintptr_t)block + size }, 0);
    } else if (likely(size - STORE <= (size_t)3 * STORE)) {
        /* Four stores that may overlap serve the most common sizes without a branch. */
        size_t last = size - STORE;
        memset(block, 0, STORE);
        memset(block + lesser(STORE, last), 0, STORE);
        memset(block + lesser((size_t)2 * STORE, last), 0, STORE);
        memset(block + last, 0, STORE);
    } else if (size > STORE) {
        memset(block, 0, size);
    } else if (size >= sizeof(uintptr_t)) {
        *(program_word *)block = 0;
    }
}
