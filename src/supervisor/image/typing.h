/* Gives blocks their types, and writes each type to the recording when it is first used.
 * A clue stands for what a stack's code says; the sizes that were seen then decide. */
#pragma once

#include "recording/type_records.h"

struct catalog;

/* Every block of a site had `least` bytes plus a multiple of `stride`; with no stride, exactly `least`. */
struct seen_sizes {
    uint64_t least, stride;
};

struct typing {
    uint32_t type; /* 0 is unknown. */
    enum type_evidence evidence;
};

/* Called for each of perhaps a million sites while the user waits. */
struct typing typing_decide(struct catalog *catalog, uint32_t clue, struct seen_sizes sizes);
/* For blocks that the program has named, from code in this module. */
struct typing typing_of_name(struct catalog *catalog, uint32_t module, const char *name,
                             struct seen_sizes sizes);
/* For blocks whose first word points to this offset of a module. Unknown if no vtable is there. */
struct typing typing_of_vtable(struct catalog *catalog, uint32_t module, uint64_t offset, uint32_t clue,
                               struct seen_sizes sizes);
