/* The ledger's records of where a program spends its time, and the settings that go the other way. */
#pragma once

#include "ledger/exact_link.h"
#include "ledger/ledger.h"

enum { HEAT_CODE_BEFORE = 96, HEAT_CODE_AFTER = 96, HEAT_REGISTERS = 32, HEAT_PLACES = 14 };

/* The session carries it in hex. */
struct heat_settings {
    struct cache_model cache;
    uint64_t period; /* In nanoseconds. */
    /* A perf event that gives the addresses of slow loads, if `has_address_event`. */
    uint64_t has_address_event, event_type, event_config[2];
};

enum heat_place_kind { HEAT_NOWHERE, HEAT_BLOCK, HEAT_MODULE, HEAT_STACK, HEAT_MAPPING };

/* What an address is in. */
struct heat_place {
    uint64_t start, size;
    uint64_t held; /* By a block's row. */
    uint32_t kind;
    uint32_t owner; /* A context, a module or a tid. */
};

/* A thread as a CPU clock found it. Only the process can tell what its registers point into. */
struct ledger_tick {
    struct ledger_record head;
    uint64_t time, period, pc;
    uint32_t module;
    uint16_t machine; /* As in ELF. */
    uint16_t by_timer;
    uint16_t place_count;
    uint16_t code_before, code_after; /* How many bytes around the pc could be read. */
    uint8_t code[HEAT_CODE_BEFORE + HEAT_CODE_AFTER];
    uint64_t registers[HEAT_REGISTERS];
    struct heat_place places[];
};

/* One access that stands for `weight` of them. With EXACT_SLOW_LOAD it is from the processor, and the weight
 * is in cycles. */
struct ledger_touch {
    struct ledger_record head;
    uint64_t time, address, weight;
    struct heat_place place;
    uint32_t kind; /* enum exact_event */
};

/* Announces a struct exact_totals, which lies in the place of rows. */
struct ledger_exact {
    struct ledger_record head;
    uint32_t first_row;
};
