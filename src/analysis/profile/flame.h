/* The heaviest part of a call tree, from the outermost frames inwards or from the allocations outwards. */
#pragma once

#include "analysis/profile/call_tree.h"
#include "analysis/profile/filter.h"
#include "analysis/profile/top.h"

/* `earlier` is the other recording's figure in a comparison, and otherwise 0. */
struct weight {
    uint64_t now, earlier;
};

struct flame_leaf {
    uint32_t node;
    struct weight weight;
};

/* A vector. */
struct flame_leaves {
    struct flame_leaf *items;
    size_t count, capacity;
};

enum flame_direction { FLAME_FROM_CALLERS, FLAME_FROM_ALLOCATIONS };

/* The first is the root, which has no label. A parent comes before its children, and those by weight. */
struct flame_box {
    uint32_t parent, label;
    struct weight weight;
    struct weight pruned; /* Of the children that were left out. */
};

/* A vector. */
struct flame {
    struct flame_box *items;
    size_t count, capacity;
};

struct flame flame_find(const struct call_tree *tree, const struct flame_leaves *leaves,
                        enum flame_direction direction, size_t most_boxes);

/* The figures of each stack, and its node in a tree. Works with SCOPED(drop_stack_figures). */
struct stack_figures {
    struct top_rows rows;
    uint32_t *nodes;
    uint32_t *allocators; /* NULL until stack_figures_add_allocators(). */
};

/* `leaks` and `vendor` are as for top_find. */
struct stack_figures stack_figures_find(struct call_tree *tree, struct own_code *code, struct filter *filter,
                                        const struct leak_list *leaks, const struct vendor_options *vendor);
/* See call_tree_add_allocator(). These nodes have no weight, so they get no boxes. */
void stack_figures_add_allocators(struct stack_figures *figures, struct call_tree *tree,
                                  struct own_code *code);
void flame_leaves_add(struct flame_leaves *leaves, const struct stack_figures *figures, enum metric metric,
                      bool is_earlier);
void drop_stack_figures(struct stack_figures *figures);
