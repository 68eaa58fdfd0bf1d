/* Checks of what a TTBR or a table descriptor points to. */
#pragma once

#include "pagetable/checks/checks.h"
#include "pagetable/neighbours.h"

/* Returns whether the table is one of those above it. It needs no entries; `mistakes` may be NULL. */
bool check_loop(const struct translation_table *table, struct mistakes *mistakes);

/* The dump has `present` of its entries. Returns the address of the table that was meant, which unless there
 * is good evidence is this one's. */
uint64_t check_pointer(const struct machine *machine, const struct translation_table *table, size_t present,
                       struct neighbours *neighbours, struct mistakes *mistakes);
