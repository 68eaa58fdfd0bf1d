/* The tree of stacks that model.h describes, and walks through it. */
#include "base/assertion.h"
#include "recording/file/load.h"
#include "recording/model.h"

static uint32_t add_tip(struct recording *recording, const uint32_t *frames, size_t count)
{
    struct stack_tree *tree = &recording->stacks;
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++)
        hash = hash_step(hash, frames[i]);
    uint64_t *id = map_slot(&tree->tip_ids, hash);
    if (!*id) {
        *id = tree->tips.count ? tree->tips.count : 1;
        *VECTOR_REACH(&tree->tips, *id) =
            (struct stack_tip){ arena_copy(&recording->lasting, frames, count * sizeof *frames), count };
    }
    return (uint32_t)*id;
}

uint32_t recording_add_stack(struct recording *recording, const struct stack_record *stack)
{
    struct stack_tree *tree = &recording->stacks;
    uint32_t id = tree->nodes.count ? (uint32_t)tree->nodes.count : 1;
    ASSERT(stack->base < id && !recording->file_size);
    /* Each stack may be based on the one before it. Skipping the bases that add no frame keeps a walk as
     * short as the stack is deep. */
    uint32_t base = stack->shared ? stack->base : 0;
    while (base && tree->nodes.items[base].shared >= stack->shared)
        base = tree->nodes.items[base].base;
    struct stack_node node = { base, base ? stack->shared : 0,
                               add_tip(recording, stack->frames, stack->frame_count) };
    *VECTOR_REACH(&tree->nodes, id) = node;
    return id;
}

bool recording_may_have_stack(const struct recording *recording, uint32_t stack)
{
    return stack < recording->stacks.nodes.count;
}

static bool has_node(const struct stack_tree *tree, uint32_t id)
{
    return id < tree->nodes.count && tree->nodes.items[id].tip;
}

static bool has_tip(const struct stack_tree *tree, uint32_t id)
{
    return id < tree->tips.count && tree->tips.items[id].frames;
}

/* NULL if the stack is missing. */
static const struct stack_tip *tip_of(struct recording *recording, uint32_t id)
{
    const struct stack_tree *tree = &recording->stacks;
    if (!has_node(tree, id))
        load_stack_nodes(recording, id);
    uint32_t tip = has_node(tree, id) ? tree->nodes.items[id].tip : 0;
    if (tip && !has_tip(tree, tip))
        load_stack_tip(recording, tip);
    if (has_tip(tree, tip))
        return &tree->tips.items[tip];
    model_fail(recording, "the recording is damaged (stack %u is missing or malformed)", id);
    return NULL;
}

struct stack_walk recording_walk(struct recording *recording, uint32_t stack)
{
    const struct stack_tip *tip = stack ? tip_of(recording, stack) : NULL;
    return tip ? (struct stack_walk){ recording,
                                      stack,
                                      recording->stacks.nodes.items[stack].shared,
                                      tip->frames,
                                      tip->frames + tip->count,
                                      NULL }
               : (struct stack_walk){ .recording = recording };
}

static void go_on_in_base(struct stack_walk *walk)
{
    const struct stack_tree *tree = &walk->recording->stacks;
    uint32_t id = walk->stack;
    struct stack_node node = tree->nodes.items[id];
    const struct stack_tip *tip = node.shared ? tip_of(walk->recording, node.base) : NULL;
    uint32_t outside = tip ? tree->nodes.items[node.base].shared : 0;
    walk->stack = 0;
    if (tip && outside < node.shared && node.shared - outside <= tip->count) {
        walk->stack = node.base;
        walk->outside = outside;
        walk->end = tip->frames + tip->count;
        walk->next = walk->end - (node.shared - outside);
    } else if (node.shared) {
        model_fail(walk->recording, "the recording is damaged (stack %u has a wrong base)", id);
    }
}

uint32_t stack_walk_next_id(struct stack_walk *walk)
{
    if (walk->stack && walk->next == walk->end)
        go_on_in_base(walk);
    return walk->stack ? *walk->next++ : 0;
}

static struct stack_frame *put_frame_together(struct recording *recording, uint32_t id)
{
    struct stack_frame *innermost = arena_allocate(&recording->lasting, sizeof *innermost);
    const struct batch *frame = model_look_up(recording, TABLE_FRAME, id);
    if (!frame->count) {
        model_fail(recording, "the recording is damaged (frame %u is missing)", id);
        return innermost;
    }
    innermost->frame = *(const struct frame_record *)frame->records;
    innermost->module = recording_module(recording, innermost->frame.module)->path;
    innermost->language = recording_module(recording, innermost->frame.module)->language;
    const struct batch *locations = model_look_up(recording, TABLE_LOCATION, id);
    struct stack_frame *last = NULL;
    for (size_t depth = 0; depth < locations->count; depth++) {
        struct stack_frame *next = last ? arena_copy(&recording->lasting, last, sizeof *last) : innermost;
        next->location = ((const struct location_record *)locations->records)[depth];
        if (last)
            last->inlined_into = next;
        last = next;
    }
    return innermost;
}

const struct stack_frame *recording_frame(struct recording *recording, uint32_t id)
{
    uint64_t known = map_get(&recording->frames, id);
    if (known > FRAME_IS_STALE)
        return (const void *)(uintptr_t)known;
    struct stack_frame *frame = put_frame_together(recording, id);
    *map_slot(&recording->frames, id) = (uintptr_t)frame;
    return frame;
}

const struct stack_frame *stack_walk_next(struct stack_walk *walk)
{
    if (walk->last && walk->last->inlined_into)
        return walk->last = walk->last->inlined_into;
    uint32_t id = stack_walk_next_id(walk);
    return walk->last = id ? recording_frame(walk->recording, id) : NULL;
}
