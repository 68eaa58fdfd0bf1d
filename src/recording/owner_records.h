/* What holds the memory at a scan: a tree of variables and members, and the blocks that each retains. */
#pragma once

#include "recording/gpu_records.h"

#include <stdbool.h>
#include <stdint.h>

enum owner_kind {
    OWNER_ROOT, /* A variable, or a place such as a thread's stack. */
    OWNER_MEMBER,
    OWNER_SHARED, /* What several roots hold, or several members of the node above. */
    OWNER_NONE,   /* Only weak pointers, integers or stale words lead there. */
    OWNER_LOST,
    OWNER_OTHERS, /* The roots that are too small for a node each. */
    OWNER_VENDOR, /* Never stored: analyses gather the vendor libraries' own blocks in it. */
};

/* A node of the tree. It comes after the one above it, and its path is that one's followed by its step. */
struct owner_record {
    uint32_t scan;
    uint32_t number, above; /* From 1 in each scan. */
    enum owner_kind kind;
    const char *step;
    const char *type_name; /* Of its own blocks if they agree, or else as declared. */
    uint64_t objects;      /* How many blocks have that type; 0 if it is only declared. */
    const char *scope;     /* Of a variable: "local, in main", "thread-local", "in libz.so.1". */
    const char *holders;   /* Of what is shared or not owned: their paths, one on each line. */
};

/* Blocks of one site that a node retains, and none of the nodes below it. */
struct owner_block_record {
    uint32_t scan, node;
    uint32_t thread, stack;
    uint64_t bytes, blocks;
    uint32_t type, phase;
    uint64_t size; /* As for a site. */
    enum memory_space space;
    bool is_vendors;
};

/* The last two are kept alive by reference counts. */
enum ring_kind { RING_PLAIN, RING_OF_CXX, RING_OF_RUST };

/* A lost block of this stack is on a cycle. */
struct ring_record {
    uint32_t scan, stack;
    const char *members; /* That close it, one on each line: "Folder.files". */
    enum ring_kind kind;
};
