/* Finds what each variable and member retains.
 *
 * A node of the tree stands for a path, such as app.sessions[].history, and so for all the pointers that
 * have that path. It retains the blocks that would become unreachable without those pointers: the blocks that
 * it dominates, if the pointers are taken as one vertex. The tree is built from the top, each node with the
 * blocks that it retains:
 *
 *   1. The blocks that its pointers lead to are its own. So are all others of their families, which folds a
 *      recursive structure into one node.
 *   2. The pointers that are left, its own blocks' among them, are sorted into children by their next step.
 *   3. Each child colours what it can reach. A block with one colour is that child's.
 *   4. The rest is shared, and is put into groups by what holds it (shared.h). Each group is a child too.
 *
 * So each level takes time linear in the blocks and pointers under it, and nothing recurses by block. */
#pragma once

#include "base/text.h"
#include "supervisor/owners/evidence.h"

struct owner_node {
    uint32_t parent;
    enum owner_kind kind;
    struct label_step step;
    const char *holders; /* Of what is shared, one on each line. */
    uint64_t path_key;
    uint32_t hops;  /* How many pointers lead from a root to its own blocks. */
    bool is_folded; /* It is too small for a row, so its blocks count as its parent's. */
};

enum { TOP_NODE = 0 };
/* In a block's position: it is the node's own. */
#define POSITION_OWN (UINT32_C(1) << 31)

/* Set the first three, and zero the rest. Works with SCOPED(drop_owner_tree). */
struct owner_tree {
    struct heap_graph *graph;
    const struct evidence *evidence;
    const struct labels *labels;
    VECTOR(struct owner_node) nodes; /* A parent comes before its children. */
    uint32_t *positions;             /* For each block, the deepest node that retains it. */
    uint32_t *order;                 /* The blocks, those of each node together. */
    uint32_t *spare;                 /* As long as `order`. */
    uint64_t least_weight;           /* That always gets a row. */
    size_t rows;
    bool has_foreign;
    struct map foreign_holders; /* By block, the path of one that points to it from outside its group. */
    struct arena texts;
};

void owner_tree_build(struct owner_tree *tree);
void drop_owner_tree(struct owner_tree *tree);

/* The rest is for shared.c. */

/* A block of a shared group is also pointed to from outside that group. */
enum { BLOCK_IS_FOREIGN = FIRST_BLOCK_FLAG };

/* Pointers of one label that have come so many of its steps. */
struct strand {
    uint32_t label, taken;
    VECTOR(uint32_t) targets;
};

typedef VECTOR(struct strand) strand_list;

/* A part of `order`. */
struct block_span {
    uint32_t first, count;
};

/* The blocks of one child, and the pointers that lead to them. */
struct share {
    uint32_t node;
    struct block_span span;
    uint64_t weight;
    strand_list strands;
};

typedef VECTOR(struct share) share_list;

uint32_t owner_tree_add(struct owner_tree *tree, uint32_t parent, enum owner_kind kind,
                        struct label_step step);
/* Sorts a span into the shares, whose nodes are numbered in a row. Blocks of any other position go first. */
void owner_tree_sort(struct owner_tree *tree, struct block_span span, share_list *shares);
/* Builds the tree under each share that deserves a row, and empties the list. */
void owner_tree_descend(struct owner_tree *tree, share_list *shares, unsigned depth);
/* The steps from below `ancestor` down to a node. */
void owner_tree_add_path(const struct owner_tree *tree, uint32_t ancestor, uint32_t node, struct text *path);

static inline bool pointer_owns(const struct owner_tree *tree, const struct graph_pointer *pointer)
{
    return pointer->target != NO_BLOCK && tree->labels->all.items[pointer->label].claim != CLAIM_NONE;
}

static inline uint64_t block_family(const struct owner_tree *tree, uint32_t block)
{
    return tree->evidence->readings.items[tree->graph->blocks[block].reading].family;
}
