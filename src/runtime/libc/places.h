/* Says whose an address outside the heap is: a module's, or a thread's. */
#pragma once

#include "ledger/ledger.h"
#include "runtime/core/support.h"

/* Stand for roots that have no address. */
#define PLACE_OF_KERNEL UINTPTR_MAX
#define PLACE_UNKNOWN (UINTPTR_MAX - 2)
#define PLACE_OF_INTERPRETER (UINTPTR_MAX - 4)

struct ledger_place place_of(uintptr_t address);

/* Stands for a thread's registers where the address of a root is expected. Real ones are even. */
static inline uintptr_t place_of_registers(int tid)
{
    return (uintptr_t)tid << 1 | 1;
}

struct ledger_place place_of_root(uintptr_t root);
