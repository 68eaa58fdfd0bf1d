/* The blocks of one heap and the pointers to them, packed for tens of millions of blocks.
 *
 * Blocks and pointers are known by their positions. A block's pointers lie together, and those in roots come
 * after all others. The work on a graph has three stages: readings.h gives each block a layout and each
 * pointer a name, owner_tree.h finds what each name retains, and rings.h finds the lost cycles. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "ledger/graph.h"
#include "recording/records.h"

#define NO_BLOCK UINT32_MAX
/* As `inside`: the pointer is tagged or unaligned, so no layout would call its word one. */
#define INSIDE_DISGUISED UINT32_MAX

struct graph_block {
    uint64_t size : 38, site : 26;
    uint32_t first_pointer;
    uint32_t reading; /* At first, its position in `vtables` from 1, or 0. */
};

struct graph_pointer {
    uint32_t target; /* NO_BLOCK if the pointer is to be disregarded. */
    uint32_t inside; /* The offset in the target. */
    union {
        uint32_t word; /* Of its block, until it has */
        uint32_t label;
    };
};

/* Where a root is. */
struct graph_place {
    uint64_t address;
    uint32_t kind;  /* enum ledger_place_kind or graph_place_kind. PLACE_NONE is for an excused block. */
    uint32_t owner; /* As in the ledger; for a frame's register, the frame. */
};

struct graph_frame {
    uint32_t module;
    uint64_t address; /* That it will return to. */
    uint64_t stack_pointer, frame_pointer, end;
};

struct graph_vtable {
    uint32_t module;
    uint64_t address;
};

struct graph_module {
    struct symbol_file *file; /* NULL for memloupe's own. */
    const char *name;
    uint64_t bias;
    bool is_library;
};

struct graph_site {
    uint32_t context;
    /* The caller fills in these three. Blocks that do not count hold others, but are in no figure. */
    struct site_record traits;
    uint64_t line;
    bool counts;
    /* What the pointers to its blocks declare them to be, if they all agree. */
    const struct layout *declared;
};

/* Beside its enum graph_state, a block has a few flags, which each stage defines for itself. */
enum { BLOCK_STATE_BITS = 3, FIRST_BLOCK_FLAG = 4 };

/* Works with SCOPED(drop_heap_graph). */
struct heap_graph {
    bool is_inspected; /* Its blocks have no stacks, and their sizes are as glibc has rounded them up. */
    uint32_t block_count;
    struct graph_block *blocks; /* One more ends the last one's pointers. */
    uint8_t *states;
    struct graph_pointer *pointers;
    void *scratch; /* 8 bytes for each block, which reading the graph has used and no longer needs. */
    uint32_t first_in_pool, first_on_device;
    VECTOR(struct graph_place) roots;
    VECTOR(struct graph_frame) frames;
    VECTOR(struct graph_vtable) vtables;
    VECTOR(struct graph_site) sites;
    VECTOR(struct graph_module) modules; /* The caller fills them in, by their numbers less 1. */
};

/* Reads what ledger/graph.h describes. The bytes are not trusted; false if they make no sense. */
bool heap_graph_read(struct heap_graph *graph, const unsigned char *bytes, size_t size);
void drop_heap_graph(struct heap_graph *graph);

/* Declares `pointer`, each of a block's in turn. */
#define EACH_POINTER(pointer, graph, block)                                                        \
    for (struct graph_pointer *pointer = (graph)->pointers + (graph)->blocks[block].first_pointer, \
                              *end_of_##pointer =                                                  \
                                  (graph)->pointers + (graph)->blocks[(block) + 1].first_pointer;  \
         pointer < end_of_##pointer; pointer++)

/* For a pointer's `inside` or `word`. */
static inline uint32_t graph_offset(uint64_t number)
{
    return number < INSIDE_DISGUISED ? (uint32_t)number : INSIDE_DISGUISED - 1;
}

static inline struct graph_pointer *graph_root_pointer(const struct heap_graph *graph, size_t root)
{
    return &graph->pointers[graph->blocks[graph->block_count].first_pointer + root];
}

static inline enum graph_state graph_state_of(const struct heap_graph *graph, uint32_t block)
{
    return (enum graph_state)(graph->states[block] & BLOCK_STATE_BITS);
}

static inline bool graph_is_lost(const struct heap_graph *graph, uint32_t block)
{
    return graph_state_of(graph, block) >= GRAPH_INDIRECT;
}

static inline const struct graph_module *graph_module(const struct heap_graph *graph, uint32_t number)
{
    static const struct graph_module unknown = { .name = "?" };
    return number - 1 < graph->modules.count ? &graph->modules.items[number - 1] : &unknown;
}

/* Zeroed memory for an array with an item for each block, which the caller frees. */
void *graph_allocate(size_t count, size_t item_size);
