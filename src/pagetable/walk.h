/* Translates one address, as the hardware does. */
#pragma once

#include "pagetable/descriptor.h"

enum walk_outcome {
    WALK_MAPPED,
    WALK_OUT_OF_RANGE, /* This and the next two are translation faults. */
    WALK_HALF_UNUSABLE,
    WALK_INVALID_ENTRY,
    WALK_ADDRESS_SIZE_FAULT,
    WALK_ACCESS_FLAG_FAULT,
    WALK_LEAVES_DUMP,
};

struct walk_step {
    unsigned level;
    uint64_t table;
    size_t index;
    struct descriptor descriptor;
};

struct walk {
    uint64_t address;
    const struct half *half;
    struct walk_step steps[LAST_LEVEL + 1];
    size_t step_count;
    enum walk_outcome outcome;
    unsigned level;    /* Where it ended. */
    uint64_t physical; /* If it left the dump, the table that is missing. */
    uint64_t limits;
    struct attributes attributes; /* If it reached a block or a page. */
};

struct walk walk_address(const struct machine *machine, uint64_t address);
/* "translation fault", "mapped"... */
const char *walk_outcome_name(const struct walk *walk);
/* Why it did not translate, as a clause. The caller frees it. */
char *walk_failure(const struct machine *machine, const struct walk *walk);
