#include "analysis/profile/flame.h"

#include "base/scoped.h"

/* A box that may yet be shown. From the callers it is the node `first`; from the allocations, a run of
 * members. */
struct candidate {
    struct flame_box box;
    uint32_t first, count;
};

struct member {
    uint32_t node;
    uint32_t group; /* While they are sorted. */
    struct weight weight;
};

struct builder {
    const struct call_tree *tree;
    VECTOR(struct candidate) queue; /* A binary heap, heaviest first. */
    struct weight *totals;          /* Of each node. */
    /* The leaves, each moving towards the root as its boxes are shown. */
    struct member *members, *spare;
    uint32_t *group_of_label; /* From 1. */
    VECTOR(struct candidate) groups;
};

static void add_weight(struct weight *sum, struct weight weight)
{
    sum->now += weight.now;
    sum->earlier += weight.earlier;
}

static bool is_heavier(const struct candidate *a, const struct candidate *b)
{
    return a->box.weight.now + a->box.weight.earlier > b->box.weight.now + b->box.weight.earlier;
}

static void enqueue(struct builder *builder, struct candidate candidate)
{
    VECTOR_PUSH(&builder->queue, candidate);
    struct candidate *items = builder->queue.items;
    size_t hole = builder->queue.count - 1;
    for (; hole && is_heavier(&candidate, &items[(hole - 1) / 2]); hole = (hole - 1) / 2)
        items[hole] = items[(hole - 1) / 2];
    items[hole] = candidate;
}

static struct candidate dequeue(struct builder *builder)
{
    struct candidate *items = builder->queue.items;
    struct candidate heaviest = items[0];
    size_t count = --builder->queue.count;
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
        child += child + 1 < count && is_heavier(&items[child + 1], &items[child]);
        if (!is_heavier(&items[child], &items[count]))
            break;
        items[hole] = items[child];
    }
    items[hole] = items[count];
    return heaviest;
}

static void offer_callees(struct builder *builder, const struct candidate *shown, uint32_t box)
{
    const struct call_node *nodes = builder->tree->nodes.items;
    for (uint32_t node = nodes[shown->first].first_child; node; node = nodes[node].next_sibling)
        if (builder->totals[node].now || builder->totals[node].earlier)
            enqueue(builder, (struct candidate){ { box, nodes[node].label, .weight = builder->totals[node] },
                                                 .first = node });
}

/* A counting sort of the members by their next label. */
static void offer_callers(struct builder *builder, const struct candidate *shown, uint32_t box)
{
    enum { AHEAD = 16 };
    const struct call_node *nodes = builder->tree->nodes.items;
    struct member *members = builder->members + shown->first;
    size_t going_on = 0;
    builder->groups.count = 0;
    for (size_t i = 0; i < shown->count; i++) {
        if (!members[i].node)
            continue;
        __builtin_prefetch(&nodes[members[i + AHEAD < shown->count ? i + AHEAD : i].node]);
        uint32_t label = nodes[members[i].node].label;
        if (!builder->group_of_label[label]) {
            VECTOR_PUSH(&builder->groups, (struct candidate){ .box = { .parent = box, .label = label } });
            builder->group_of_label[label] = (uint32_t)builder->groups.count;
        }
        uint32_t group = builder->group_of_label[label] - 1;
        struct candidate *joined = VECTOR_REACH(&builder->groups, group);
        add_weight(&joined->box.weight, members[i].weight);
        joined->count++;
        builder->spare[going_on++] =
            (struct member){ nodes[members[i].node].parent, group, members[i].weight };
    }
    uint32_t end = shown->first;
    VECTOR_EACH (group, &builder->groups)
        group->first = end += group->count;
    /* Backwards, so that they keep their order, in which their nodes lie near each other. */
    while (going_on--)
        builder->members[--builder->groups.items[builder->spare[going_on].group].first] =
            builder->spare[going_on];
    VECTOR_EACH (group, &builder->groups) {
        builder->group_of_label[group->box.label] = 0;
        enqueue(builder, *group);
    }
}

static struct weight *total_by_node(const struct call_tree *tree, const struct flame_leaves *leaves)
{
    struct weight *totals = xcalloc(tree->nodes.count, sizeof *totals);
    VECTOR_EACH (leaf, leaves)
        add_weight(&totals[leaf->node], leaf->weight);
    for (size_t node = tree->nodes.count - 1; node; node--)
        if (totals[node].now || totals[node].earlier)
            add_weight(&totals[tree->nodes.items[node].parent], totals[node]);
    return totals;
}

struct flame flame_find(const struct call_tree *tree, const struct flame_leaves *leaves,
                        enum flame_direction direction, size_t most_boxes)
{
    struct flame flame = { 0 };
    struct candidate shown = { .count = (uint32_t)leaves->count };
    VECTOR_EACH (leaf, leaves)
        add_weight(&shown.box.weight, leaf->weight);
    VECTOR_PUSH(&flame, shown.box);
    if (!leaves->count)
        return flame;

    struct builder builder = { .tree = tree };
    if (direction == FLAME_FROM_CALLERS) {
        builder.totals = total_by_node(tree, leaves);
    } else {
        builder.members = xcalloc(2 * leaves->count, sizeof *builder.members);
        builder.spare = builder.members + leaves->count;
        for (size_t i = 0; i < leaves->count; i++)
            builder.members[i] =
                (struct member){ .node = leaves->items[i].node, .weight = leaves->items[i].weight };
        builder.group_of_label = xcalloc(tree->labels.count, sizeof *builder.group_of_label);
    }
    for (;;) {
        if (direction == FLAME_FROM_CALLERS)
            offer_callees(&builder, &shown, (uint32_t)flame.count - 1);
        else
            offer_callers(&builder, &shown, (uint32_t)flame.count - 1);
        if (!builder.queue.count || flame.count >= most_boxes)
            break;
        shown = dequeue(&builder);
        VECTOR_PUSH(&flame, shown.box);
    }
    VECTOR_EACH (left, &builder.queue)
        add_weight(&flame.items[left->box.parent].pruned, left->box.weight);
    free(builder.queue.items);
    free(builder.groups.items);
    free(builder.totals);
    free(builder.members);
    free(builder.group_of_label);
    return flame;
}

struct stack_figures stack_figures_find(struct call_tree *tree, struct own_code *code, struct filter *filter,
                                        const struct leak_list *leaks, const struct vendor_options *vendor)
{
    struct top_query query = { .keys = { KEY_STACK }, .key_count = 1, .vendor = vendor, .is_unsorted = true };
    struct stack_figures figures = { .rows = top_find(code, filter, &query, leaks) };
    figures.nodes = xcalloc(figures.rows.count + 1, sizeof *figures.nodes);
    for (size_t i = 0; i < figures.rows.count; i++) {
        const struct top_row *row = &figures.rows.items[i];
        figures.nodes[i] =
            row->frame ? call_tree_add_frame(tree, code, row->frame) : call_tree_add(tree, code, row->stack);
    }
    return figures;
}

void stack_figures_add_allocators(struct stack_figures *figures, struct call_tree *tree,
                                  struct own_code *code)
{
    figures->allocators = xcalloc(figures->rows.count + 1, sizeof *figures->allocators);
    for (size_t i = 0; i < figures->rows.count; i++)
        figures->allocators[i] = call_tree_add_allocator(tree, code, figures->rows.items[i].stack);
}

void flame_leaves_add(struct flame_leaves *leaves, const struct stack_figures *figures, enum metric metric,
                      bool is_earlier)
{
    for (size_t i = 0; i < figures->rows.count; i++) {
        uint64_t value = figures->rows.items[i].metrics[metric];
        if (value)
            VECTOR_PUSH(leaves, (struct flame_leaf){ figures->nodes[i],
                                                     { is_earlier ? 0 : value, is_earlier ? value : 0 } });
    }
}

void drop_stack_figures(struct stack_figures *figures)
{
    free(figures->rows.items);
    free(figures->nodes);
    free(figures->allocators);
}
