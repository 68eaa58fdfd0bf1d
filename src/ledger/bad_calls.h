/* The ledger's records of how a program misused its heap, and of how it crashed. */
#pragma once

#include "ledger/ledger.h"

enum ledger_bad_call_kind {
    CALL_INVALID_FREE,
    CALL_DOUBLE_FREE,
    CALL_MISMATCHED_FREE,
    CALL_BAD_SIZE,
    CALL_BAD_READ,
    CALL_BAD_WRITE,
    CALL_BAD_BUFFER, /* Of a system call. */
    CALL_OVERLAP,
    CALL_UNKNOWN_POOL,
    CALL_FAILED_CHECK, /* That the program asked for. */
    /* Writes that are known only by the pattern that they have changed: */
    CALL_DAMAGE_AT_FREE,
    CALL_DAMAGE_AROUND,
    CALL_DAMAGE_AFTER_FREE,
    CALL_KIND_COUNT,
};

/* How far the reads and writes of a process are checked. */
enum ledger_heap_checks {
    CHECKS_NONE,
    CHECKS_WITHOUT_ZONES,  /* Its allocator is not glibc's, so its blocks have no red zones and no guards. */
    CHECKS_WITHOUT_GUARDS, /* It has no address space for them. */
    CHECKS_FULL,
};

/* The block that an address is in or near. Without one, `start` is 0. Contexts are 0 if they are unknown. */
struct ledger_block {
    uint64_t start, size;
    uint32_t allocated_by, freed_by;
    uint32_t is_freed;
};

enum { LEDGER_NAME_SIZE = 24, LEDGER_INSTRUCTION_SIZE = 16 };

/* Logged once for each kind and site; the `allocations` of the row `count_row` count the calls. */
struct ledger_bad_call {
    struct ledger_record head;
    uint64_t time;
    uint64_t address;
    uint64_t size;   /* Of an access or a copy. If it is 0, `instruction` tells. */
    uint64_t source; /* Of a copy that overlaps. */
    struct ledger_block block;
    struct ledger_place place;
    uint32_t kind;
    uint32_t context;
    uint32_t count_row;
    char function[LEDGER_NAME_SIZE]; /* Stands for the site's FUNCTION_ACCESS, if libc made the access. */
    char argument[LEDGER_NAME_SIZE];
    uint8_t instruction[LEDGER_INSTRUCTION_SIZE];
};

/* A signal is about to kill the process. */
struct ledger_crash {
    struct ledger_record head;
    uint64_t address;
    int32_t signal;
    int32_t code; /* As in siginfo_t. */
    uint32_t context;
    uint32_t has_freed_word; /* A register holds what freed blocks are filled with. */
};
