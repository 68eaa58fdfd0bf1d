/* The tree of what holds the memory at one scan, with the figures added up for the blocks that pass a filter.
 *
 * A row retains its own blocks and those of all rows below it. The rows at the top add up to the live heap,
 * plus what is on devices. */
#pragma once

#include "analysis/code/own_code.h"
#include "analysis/code/vendor.h"
#include "analysis/profile/filter.h"
#include "base/arena.h"

struct owner {
    struct owner_record record;
    const char *path;
    size_t above; /* A position in the list, from 1; 0 at the top. */
    unsigned depth;
    uint64_t retained, blocks;
    uint64_t on_devices; /* A part of `retained`. */
    uint32_t stack;      /* The largest of the line that allocated most of it. */
};

/* Blocks of one site that are a row's own. */
struct owned_blocks {
    size_t row;
    struct owner_block_record record;
    uint64_t line;
};

/* Works with SCOPED(drop_owner_list). */
struct owner_list {
    uint32_t process, scan;
    bool has_tree;
    VECTOR(struct owner) rows; /* Each is followed by those below it, largest first. */
    VECTOR(struct owned_blocks) blocks;
    uint64_t total, total_blocks, total_on_devices;
    struct arena arena;
};

struct owner_query {
    struct own_code *code;
    struct filter *filter;
    const struct vendor_options *vendor; /* With NULL, the vendors' blocks stay where they are. */
    uint32_t scan;                       /* Or 0 for each process's last. */
    bool at_peak;
};

struct owner_list owners_of_scan(const struct owner_query *query, uint32_t scan);
void drop_owner_list(struct owner_list *list);

/* Works with SCOPED(drop_owner_lists). */
struct owner_lists {
    VECTOR(struct owner_list) lists; /* One for each process that has a tree, largest first. */
    VECTOR(uint32_t) without_tree;   /* The others that hold memory. The first holds most. */
};

struct owner_lists owners_find(const struct owner_query *query);
void drop_owner_lists(struct owner_lists *all);

/* The row that says best what holds most: the deepest that has over half of the largest root. NULL if all is
 * lost. */
const struct owner *owners_main(const struct owner_list *list);
