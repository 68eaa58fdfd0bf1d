/* Merges stacks into a tree, from the outermost frame inwards and without the allocator.
 *
 * Each frame is first reduced to a label, such as its function or its source line. A node stands for one
 * path of labels, so "main > parse" and "main > print" share the node of main. The tree holds no figures:
 * callers keep theirs in arrays indexed by node. Several recordings can share one tree, which is how they
 * are compared. */
#pragma once

#include "analysis/code/own_code.h"
#include "base/arena.h"
#include "base/vector.h"

/* What frames must share to have one label. */
enum label_detail {
    LABEL_BY_NAME,     /* All that a rebuild leaves alone. */
    LABEL_BY_FUNCTION, /* Overloads, and the instances of a template, are one. */
    LABEL_BY_LINE,     /* And the full name. */
};

struct call_label {
    const char *name;
    const struct stack_frame *frame; /* The first that had it. */
    bool is_system;
};

/* Node 0 is the root, and a parent comes before its children. */
struct call_node {
    uint32_t parent, label, first_child, next_sibling;
};

struct call_step {
    uint32_t stack; /* Where the walk was. */
    uint32_t frame, node;
};

/* Set `detail`, and zero the rest. Works with SCOPED(drop_call_tree). */
struct call_tree {
    enum label_detail detail;
    const struct map *common_builds; /* For LABEL_BY_NAME; see lasting_name(). */
    VECTOR(struct call_label) labels;
    VECTOR(struct call_node) nodes;
    struct map label_numbers, frame_labels;
    struct map children; /* By parent and label; only of nodes that have many. */
    struct arena names;
    /* The last stack, outermost first: the next one mostly starts alike. */
    const struct recording *last_recording;
    VECTOR(struct call_step) last_path;
    VECTOR(struct call_step) fresh; /* Innermost first. */
};

/* The node at which a stack ends. It is quickest when stacks come nearly in the order of their ids. */
uint32_t call_tree_add(struct call_tree *tree, struct own_code *code, uint32_t stack);
/* A path from the root with the frames that call_tree_add() leaves out, innermost first. 0 if there are none.
 */
uint32_t call_tree_add_allocator(struct call_tree *tree, struct own_code *code, uint32_t stack);
/* A child of the root, for memory that has no stack. */
uint32_t call_tree_add_frame(struct call_tree *tree, struct own_code *code, const struct stack_frame *frame);
void drop_call_tree(struct call_tree *tree);
