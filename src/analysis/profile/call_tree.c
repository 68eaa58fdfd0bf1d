#include "analysis/profile/call_tree.h"

#include "analysis/code/lasting_names.h"
#include "analysis/code/names.h"
#include "base/assertion.h"
#include "base/scoped.h"

static uint32_t label_of(struct call_tree *tree, struct own_code *code, const struct stack_frame *frame)
{
    uint64_t *known = map_slot(&tree->frame_labels, (uintptr_t)frame);
    if (*known)
        return (uint32_t)*known - 1;
    SCOPED(drop_memory)
    char *name = tree->detail == LABEL_BY_NAME ? lasting_name(code->recording, frame, tree->common_builds)
                                               : frame_short_name(frame);
    uint64_t key = hash_text(0, name);
    if (tree->detail != LABEL_BY_NAME)
        key = hash_text(hash_text(key, frame->module), frame->location.file);
    else if (frame->language && frame->module)
        key = hash_text(key, source_short_name(frame->module));
    if (tree->detail == LABEL_BY_LINE)
        key = hash_step(hash_text(key, frame->location.function), frame->location.line);
    uint64_t *number = map_slot(&tree->label_numbers, key);
    if (!*number) {
        VECTOR_PUSH(&tree->labels, (struct call_label){ arena_text(&tree->names, name), frame,
                                                        own_code_role(code, frame) == ROLE_SYSTEM });
        *number = tree->labels.count;
    }
    *known = *number;
    return (uint32_t)*known - 1;
}

static uint64_t child_key(uint32_t parent, uint32_t label)
{
    return (uint64_t)parent << 32 | label;
}

/* Most of millions of nodes have a child or two, and looking at those is quicker than a miss in a large map.
 */
static uint32_t child_of(struct call_tree *tree, uint32_t parent, uint32_t label)
{
    enum { NEWEST_CHILDREN = 8 };
    if (!tree->nodes.count)
        VECTOR_PUSH(&tree->nodes, (struct call_node){ 0 });
    ASSERT(parent < tree->nodes.count && label < tree->labels.count);
    const struct call_node *nodes = tree->nodes.items;
    uint32_t child = nodes[parent].first_child;
    for (int seen = 1; child; child = nodes[child].next_sibling, seen++) {
        if (nodes[child].label == label)
            return child;
        if (seen == NEWEST_CHILDREN)
            break;
    }
    uint32_t older = child ? (uint32_t)map_get(&tree->children, child_key(parent, label)) : 0;
    if (older)
        return older;
    if (child)
        *map_slot(&tree->children, child_key(parent, nodes[child].label)) = child;
    struct call_node node = { parent, label, .next_sibling = nodes[parent].first_child };
    VECTOR_PUSH(&tree->nodes, node);
    return tree->nodes.items[parent].first_child = (uint32_t)tree->nodes.count - 1;
}

static uint32_t descend(struct call_tree *tree, struct own_code *code, uint32_t node,
                        const struct stack_frame *innermost)
{
    if (!innermost->inlined_into)
        return child_of(tree, node, label_of(tree, code, innermost));
    SCOPED(drop_vector) VECTOR(uint32_t) labels = { 0 };
    for (const struct stack_frame *frame = innermost; frame; frame = frame->inlined_into)
        VECTOR_PUSH(&labels, label_of(tree, code, frame));
    while (labels.count)
        node = child_of(tree, node, labels.items[--labels.count]);
    return node;
}

uint32_t call_tree_add_frame(struct call_tree *tree, struct own_code *code, const struct stack_frame *frame)
{
    return child_of(tree, 0, label_of(tree, code, frame));
}

uint32_t call_tree_add(struct call_tree *tree, struct own_code *code, uint32_t stack)
{
    static const struct stack_frame missing = { .location.function = "[unknown]" };
    if (tree->last_recording != code->recording)
        tree->last_path.count = 0;
    tree->last_recording = code->recording;
    struct stack_walk walk = recording_walk(code->recording, stack);
    size_t same = 0;
    tree->fresh.count = 0;
    for (uint32_t frame; !same && (frame = stack_walk_next_id(&walk));) {
        size_t level = stack_walk_left(&walk);
        if (level < tree->last_path.count && tree->last_path.items[level].stack == walk.stack)
            same = level + 1;
        else if (tree->fresh.count || !level || !recording_frame(code->recording, frame)->frame.is_allocator)
            VECTOR_PUSH(&tree->fresh, (struct call_step){ .stack = walk.stack, .frame = frame });
    }
    if (!same && !tree->fresh.count)
        return call_tree_add_frame(tree, code, &missing);
    tree->last_path.count = same;
    uint32_t node = same ? tree->last_path.items[same - 1].node : 0;
    while (tree->fresh.count) {
        struct call_step step = tree->fresh.items[--tree->fresh.count];
        step.node = node = descend(tree, code, node, recording_frame(code->recording, step.frame));
        VECTOR_PUSH(&tree->last_path, step);
    }
    return node;
}

uint32_t call_tree_add_allocator(struct call_tree *tree, struct own_code *code, uint32_t stack)
{
    uint32_t node = 0;
    struct stack_walk walk = recording_walk(code->recording, stack);
    for (uint32_t id; (id = stack_walk_next_id(&walk));) {
        const struct stack_frame *frame = recording_frame(code->recording, id);
        if (!frame->frame.is_allocator)
            break;
        node = descend(tree, code, node, frame);
    }
    return node;
}

void drop_call_tree(struct call_tree *tree)
{
    free(tree->labels.items);
    free(tree->nodes.items);
    free(tree->last_path.items);
    free(tree->fresh.items);
    map_clear(&tree->label_numbers);
    map_clear(&tree->frame_labels);
    map_clear(&tree->children);
    arena_clear(&tree->names);
}
