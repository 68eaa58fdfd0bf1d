/* The checks, a file for each group. All add to a list of mistakes. */
#pragma once

#include "pagetable/mistakes.h"
#include "pagetable/table.h"
#include "pagetable/walk.h"

void check_registers(const struct regime *regime, struct mistakes *mistakes);

/* Each entry by itself, and patterns among them. */
void check_entries(const struct machine *machine, const struct translation_table *table,
                   struct mistakes *mistakes);
/* Returns whether the addresses of the table's blocks or pages were shifted by the wrong amount. */
bool check_shift(const struct translation_table *table, struct mistakes *mistakes);

/* What an address is to be good for. */
enum purpose {
    USE_ANY,
    USE_WRITE,
    USE_STACK,
    USE_VECTORS,
    USE_CODE,
    USE_STARTING_CODE, /* It turns the MMU on, and so runs on at the same address. */
};

/* Returns whether it is. */
bool check_address(const struct machine *machine, uint64_t address, enum purpose purpose,
                   struct mistakes *mistakes);
/* Compares the tables with an abort that the processor reported at this address. */
void check_abort(const struct machine *machine, uint64_t esr, uint64_t address, struct mistakes *mistakes);
