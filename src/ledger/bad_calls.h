/* The ledger's records of how a program misused its heap. */
#pragma once

#include "ledger/ledger.h"

enum ledger_bad_call_kind { CALL_INVALID_FREE, CALL_DOUBLE_FREE, CALL_MISMATCHED_FREE, CALL_BAD_SIZE };

/* Logged once for each kind and site; the `allocations` of the row `count_row` count the calls. */
struct ledger_bad_call {
    struct ledger_record head;
    uint64_t time;
    uint64_t address;
    uint64_t block_size;
    uint64_t block_offset;
    struct ledger_place place;
    uint32_t kind;
    uint32_t context;
    uint32_t count_row;
    uint32_t allocated_by;
    uint32_t freed_by;
};
