#include "supervisor/owners/shared.h"

#include "base/scoped.h"

enum { MOST_NAMES = 3, MOST_HOLDERS = 6, MOST_FOREIGN_HOLDERS = 1 << 16 };

/* While the groups are forming, a block's position is this plus its group. */
#define IN_GROUP (UINT32_C(1) << 30)

/* The rest of a label, after the path of a node. */
struct holder {
    uint32_t node, label, taken;
    const char *path; /* Once it has been needed. */
};

struct way_in {
    uint32_t target, holder;
};

struct shared_group {
    uint32_t names[MOST_NAMES]; /* The nearest holders, in order. */
    uint32_t name_count;
    uint32_t distance;
    uint64_t family;
    uint32_t leader; /* Itself, unless it has joined another. */
    uint32_t share;  /* From 1. */
    const char *holders[MOST_HOLDERS];
    uint32_t holder_count; /* One more than fit, if there are others. */
};

static bool is_of_unowned(const struct sharing *sharing)
{
    return sharing->parent == sharing->position;
}

static uint32_t holder_of(struct sharing *sharing, struct holder holder)
{
    const struct holder *last =
        sharing->ways.count ? &sharing->holders.items[sharing->ways.items[sharing->ways.count - 1].holder]
                            : NULL;
    if (last && last->node == holder.node && last->label == holder.label && last->taken == holder.taken)
        return (uint32_t)(last - sharing->holders.items);
    const struct label *label = &sharing->tree->labels->all.items[holder.label];
    uint64_t key = sharing->tree->nodes.items[holder.node].path_key;
    for (uint32_t i = holder.taken; i < label->step_count; i++)
        key = hash_step(key, label->steps[i].key);
    uint64_t *number = map_slot(&sharing->holder_numbers, key);
    if (!*number) {
        VECTOR_PUSH(&sharing->holders, holder);
        *number = sharing->holders.count;
    }
    return (uint32_t)*number - 1;
}

static void add_way(struct sharing *sharing, uint32_t target, struct holder holder)
{
    if (target == NO_BLOCK || sharing->tree->positions[target] != sharing->position)
        return;
    struct way_in way = { target, holder_of(sharing, holder) };
    VECTOR_PUSH(&sharing->ways, way);
}

void sharing_add_strand(struct sharing *sharing, const struct strand *strand)
{
    VECTOR_EACH (target, &strand->targets)
        add_way(sharing, *target,
                (struct holder){ .node = sharing->parent, strand->label, strand->taken - 1 });
}

void sharing_add_blocks(struct sharing *sharing, struct block_span blocks)
{
    const struct owner_tree *tree = sharing->tree;
    for (uint32_t i = 0; i < blocks.count; i++) {
        uint32_t block = tree->order[blocks.first + i];
        uint32_t position = tree->positions[block];
        /* If the block is not the node's own, the path is known only as far as the node. */
        EACH_POINTER(pointer, tree->graph, block)
        if (is_of_unowned(sharing) || pointer_owns(tree, pointer))
            add_way(sharing, pointer->target,
                    (struct holder){ .node = position & ~POSITION_OWN,
                                     .label = position & POSITION_OWN ? pointer->label : LABEL_PLAIN });
    }
}

void sharing_add_roots(struct sharing *sharing)
{
    const struct heap_graph *graph = sharing->tree->graph;
    for (size_t root = 0; root < graph->roots.count; root++)
        add_way(sharing, graph_root_pointer(graph, root)->target,
                (struct holder){ .node = TOP_NODE, .label = graph_root_pointer(graph, root)->label });
}

static void add_holder_path(const struct sharing *sharing, uint32_t ancestor, uint32_t number,
                            struct text *path)
{
    const struct holder *holder = &sharing->holders.items[number];
    const struct label *label = &sharing->tree->labels->all.items[holder->label];
    owner_tree_add_path(sharing->tree, ancestor, holder->node, path);
    for (uint32_t i = holder->taken; i < label->step_count; i++)
        text_add(path, label->steps[i].text);
}

static const char *holder_path(struct sharing *sharing, uint32_t number)
{
    struct holder *holder = &sharing->holders.items[number];
    if (!holder->path) {
        SCOPED(drop_text) struct text path = { 0 };
        add_holder_path(sharing, TOP_NODE, number, &path);
        holder->path = arena_text(&sharing->tree->texts, text_string(&path));
    }
    return holder->path;
}

static uint32_t distance_of(const struct sharing *sharing, uint32_t holder)
{
    return sharing->tree->nodes.items[sharing->holders.items[holder].node].hops;
}

static bool has_name(const struct shared_group *group, uint32_t holder)
{
    for (uint32_t i = 0; i < group->name_count; i++)
        if (group->names[i] == holder)
            return true;
    return false;
}

static void add_name(struct shared_group *group, uint32_t holder)
{
    if (has_name(group, holder) || group->name_count == MOST_NAMES)
        return;
    uint32_t i = group->name_count++;
    for (; i && group->names[i - 1] > holder; i--)
        group->names[i] = group->names[i - 1];
    group->names[i] = holder;
}

/* The group that has this holder, beside any as near that the block has met. */
static uint32_t group_for(struct sharing *sharing, const struct way_in *way, uint32_t distance)
{
    uint32_t position = sharing->tree->positions[way->target];
    struct shared_group group = { .distance = distance, .family = block_family(sharing->tree, way->target) };
    if (position != sharing->position)
        group = sharing->groups.items[position - IN_GROUP];
    add_name(&group, way->holder);
    uint64_t key = 0;
    for (uint32_t i = 0; i < group.name_count; i++)
        key = hash_step(key, group.names[i]);
    uint64_t *number = map_slot(&sharing->group_numbers, key);
    if (!*number) {
        group.leader = (uint32_t)sharing->groups.count;
        VECTOR_PUSH(&sharing->groups, group);
        *number = sharing->groups.count;
    }
    return (uint32_t)*number - 1;
}

enum { IS_ENTRY = BLOCK_IS_FOREIGN << 2 };

struct flood {
    uint32_t *queue;
    uint32_t count, done;
};

/* Returns the next distance at which there are holders, or UINT32_MAX. */
static uint32_t admit(struct sharing *sharing, struct flood *flood, uint32_t distance)
{
    uint32_t *positions = sharing->tree->positions;
    uint8_t *states = sharing->tree->graph->states;
    uint32_t next = UINT32_MAX;
    VECTOR_EACH (way, &sharing->ways) {
        uint32_t own = distance_of(sharing, way->holder);
        next = own > distance && own < next ? own : next;
        uint32_t position = positions[way->target];
        if (own != distance)
            continue;
        if (position == sharing->position) {
            flood->queue[flood->count++] = way->target;
            states[way->target] |= IS_ENTRY;
        } else if (!(states[way->target] & IS_ENTRY) ||
                   sharing->groups.items[position - IN_GROUP].distance != distance) {
            continue;
        }
        positions[way->target] = IN_GROUP + group_for(sharing, way, distance);
    }
    return next;
}

/* Breadth first, with each holder joining in at its own distance. */
static void flood_from_holders(struct sharing *sharing)
{
    struct owner_tree *tree = sharing->tree;
    struct flood flood = { .queue = tree->spare + sharing->span.first };
    for (uint32_t distance = 0, next = 0; next != UINT32_MAX || flood.done < flood.count; distance++) {
        uint32_t level_end = flood.count;
        if (distance == next)
            next = admit(sharing, &flood, distance);
        while (flood.done < level_end) {
            uint32_t block = flood.queue[flood.done++];
            EACH_POINTER(pointer, tree->graph, block)
            {
                if (pointer_owns(tree, pointer) && tree->positions[pointer->target] == sharing->position) {
                    tree->positions[pointer->target] = tree->positions[block];
                    flood.queue[flood.count++] = pointer->target;
                }
            }
        }
    }
}

/* NULL for a block that is in none. */
static struct shared_group *group_of(struct sharing *sharing, uint32_t block)
{
    uint32_t number = sharing->tree->positions[block] - IN_GROUP;
    if (number >= sharing->groups.count)
        return NULL;
    struct shared_group *groups = sharing->groups.items;
    for (; groups[number].leader != number; number = groups[number].leader)
        groups[number].leader = groups[groups[number].leader].leader;
    return &groups[number];
}

typedef void crossing_visitor(struct sharing *, uint32_t source, uint32_t target);

/* Calls back for each pointer from one group into another. */
static void each_crossing(struct sharing *sharing, crossing_visitor *visit)
{
    const struct owner_tree *tree = sharing->tree;
    for (uint32_t i = 0; sharing->groups.count > 1 && i < sharing->span.count; i++) {
        uint32_t block = tree->order[sharing->span.first + i];
        EACH_POINTER(pointer, tree->graph, block)
        if (pointer_owns(tree, pointer) && tree->positions[pointer->target] != tree->positions[block] &&
            group_of(sharing, block) && group_of(sharing, pointer->target) &&
            group_of(sharing, block) != group_of(sharing, pointer->target))
            visit(sharing, block, pointer->target);
    }
}

static void join_if_one_structure(struct sharing *sharing, uint32_t source, uint32_t target)
{
    struct shared_group *first = group_of(sharing, source);
    struct shared_group *second = group_of(sharing, target);
    uint64_t family = first->family;
    if (second->family != family || block_family(sharing->tree, source) != family ||
        block_family(sharing->tree, target) != family)
        return;
    struct shared_group *nearer = first->distance <= second->distance ? first : second;
    struct shared_group *other = nearer == first ? second : first;
    for (uint32_t i = 0; i < other->name_count; i++)
        add_name(nearer, other->names[i]);
    other->leader = nearer->leader;
}

static void list_holder(struct shared_group *group, const char *path)
{
    for (uint32_t i = 0; i < group->holder_count && i < MOST_HOLDERS; i++)
        if (group->holders[i] == path || strcmp(group->holders[i], path) == 0)
            return;
    if (group->holder_count < MOST_HOLDERS)
        group->holders[group->holder_count] = path;
    group->holder_count += group->holder_count <= MOST_HOLDERS;
}

/* A holder of the group's first blocks is one of the group's. Any other holds only some part of it. */
static void note_holder(struct sharing *sharing, uint32_t target, uint32_t holder)
{
    struct owner_tree *tree = sharing->tree;
    struct shared_group *group = group_of(sharing, target);
    if (tree->graph->states[target] & IS_ENTRY || block_family(tree, target) == group->family) {
        if (group->holder_count <= MOST_HOLDERS)
            list_holder(group, holder_path(sharing, holder));
    } else if (!(tree->graph->states[target] & BLOCK_IS_FOREIGN) && !is_of_unowned(sharing)) {
        tree->graph->states[target] |= BLOCK_IS_FOREIGN;
        tree->has_foreign = true;
        if (tree->foreign_holders.count < MOST_FOREIGN_HOLDERS)
            *map_slot(&tree->foreign_holders, target) = (uintptr_t)holder_path(sharing, holder);
    }
}

static void note_crossing(struct sharing *sharing, uint32_t source, uint32_t target)
{
    note_holder(sharing, target, group_of(sharing, source)->names[0]);
}

static void note_holders(struct sharing *sharing)
{
    const struct owner_tree *tree = sharing->tree;
    VECTOR_EACH (group, &sharing->groups)
        for (uint32_t i = 0; i < group->name_count; i++)
            list_holder(group, holder_path(sharing, group->names[i]));
    VECTOR_EACH (way, &sharing->ways) {
        note_holder(sharing, way->target, way->holder);
        uint64_t earlier =
            tree->graph->states[way->target] & IS_ENTRY && tree->graph->states[way->target] & BLOCK_IS_FOREIGN
                ? map_get(&tree->foreign_holders, way->target)
                : 0;
        if (earlier)
            list_holder(group_of(sharing, way->target), (const char *)(uintptr_t)earlier);
    }
    each_crossing(sharing, note_crossing);
}

/* ".head (shared)", or "{.head, .tail}". */
static uint32_t add_node(struct sharing *sharing, const struct shared_group *group)
{
    struct owner_tree *tree = sharing->tree;
    /* In order of their paths, so that a later snapshot has the same name. */
    uint32_t names[MOST_NAMES];
    for (uint32_t i = 0, at; i < group->name_count; names[at] = group->names[i++])
        for (at = i;
             at && strcmp(holder_path(sharing, names[at - 1]), holder_path(sharing, group->names[i])) > 0;
             at--)
            names[at] = names[at - 1];
    SCOPED(drop_text) struct text text = { 0 };
    for (uint32_t i = 0; i < group->name_count; i++) {
        text_add(&text, group->name_count == 1 ? "" : i ? ", " : "{");
        add_holder_path(sharing, sharing->parent, names[i], &text);
    }
    text_add(&text, group->name_count > 1 ? "}" : is_of_unowned(sharing) ? "" : " (shared)");
    SCOPED(drop_memory) char *step = xasprintf("%s%s", is_of_unowned(sharing) ? " " : "", text.bytes);
    uint32_t node =
        owner_tree_add(tree, sharing->parent, is_of_unowned(sharing) ? OWNER_NONE : OWNER_SHARED,
                       (struct label_step){ arena_text(&tree->texts, step), .key = hash_text(0, step) });
    text.length = 0;
    for (uint32_t i = 0; i < group->holder_count; i++)
        text_format(&text, "%s%s", i ? "\n" : "", i < MOST_HOLDERS ? group->holders[i] : "...");
    tree->nodes.items[node].holders = arena_text(&tree->texts, text.bytes);
    tree->nodes.items[node].hops = group->distance;
    return node;
}

void sharing_divide(struct sharing *sharing, unsigned depth)
{
    struct owner_tree *tree = sharing->tree;
    flood_from_holders(sharing);
    each_crossing(sharing, join_if_one_structure);
    note_holders(sharing);
    share_list shares = { 0 };
    for (uint32_t i = 0; i < sharing->span.count; i++) {
        uint32_t block = tree->order[sharing->span.first + i];
        struct shared_group *group = group_of(sharing, block);
        if (!group)
            continue;
        if (!group->share) {
            VECTOR_PUSH(&shares, (struct share){ .node = add_node(sharing, group) });
            group->share = (uint32_t)shares.count;
        }
        struct share *share = VECTOR_REACH(&shares, group->share - 1);
        struct strand *entries = VECTOR_REACH(&share->strands, 0);
        if (tree->graph->states[block] & IS_ENTRY)
            VECTOR_PUSH(&entries->targets, block);
        tree->graph->states[block] &= (uint8_t)~IS_ENTRY;
        tree->positions[block] = share->node;
    }
    if (shares.count)
        owner_tree_sort(tree, sharing->span, &shares);
    owner_tree_descend(tree, &shares, depth);
}

void drop_sharing(struct sharing *sharing)
{
    free(sharing->holders.items);
    free(sharing->ways.items);
    free(sharing->groups.items);
    map_clear(&sharing->holder_numbers);
    map_clear(&sharing->group_numbers);
}
