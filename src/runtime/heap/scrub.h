/* Recycled memory still holds the pointers of its last use, and those would hide leaks. They are cleared when
 * a block is handed out. Only words that could be heap addresses are changed, and those differ from run to
 * run anyway, so a program that reads what it never wrote, or a MALLOC_PERTURB_ pattern, sees nothing new. */
#pragma once

#include "ledger/ledger.h"
#include "runtime/heap/allocator.h"

/* How many bytes a site may allocate before its blocks are left as they are. Reading a cold block stalls the
 * program, and the few sites that allocate this much are the ones that would pay. No limit in Valgrind mode.
 */
INTERNAL uint64_t scrub_allowance;

void scrub_start(void);
void scrub_words(uintptr_t start, size_t size);

/* `start` is aligned to a word. */
HOT_INLINE void scrub(const struct ledger_row *site_row, uintptr_t start, size_t size)
{
    if (unlikely(site_row->allocated <= scrub_allowance))
        scrub_words(start, size);
    else if (unlikely(
                 allocator.known_library)) /* Their free lists leave a plain pointer in the first word. */
        scrub_words(start, lesser(size, sizeof(uintptr_t)));
}
