/* Where boards have their peripherals, and where they can have RAM. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Physical addresses, both inclusive. */
struct physical_range {
    uint64_t first, last;
    const char *name;
};

enum { BOARD_RANGES = 4 };

/* Each list ends with a range that has no name. */
struct board {
    const char *title;
    struct physical_range ram[BOARD_RANGES];
    struct physical_range devices[BOARD_RANGES];
};

/* In the same order; the names end in NULL. */
extern const char *const board_names[];
extern const struct board boards[];
