/* Explains the value of an exception syndrome register. */
#pragma once

#include "pagetable/fields.h"

struct abort {
    unsigned access; /* An enum access; 0 if the exception is no abort, or has no address. */
    bool is_from_lower_level;
    bool is_mmu_fault;
};

struct abort syndrome_abort(uint64_t esr);
void syndrome_fields(uint64_t esr, struct fields *fields);
/* What usually causes it, or NULL. */
const char *syndrome_advice(uint64_t esr);
