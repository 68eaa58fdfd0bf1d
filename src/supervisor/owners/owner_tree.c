#include "supervisor/owners/owner_tree.h"

#include "base/scoped.h"
#include "base/sort.h"
#include "supervisor/owners/shared.h"

/* A node gets a row if it has one part in so many of the heap, or while there are few rows. */
enum { SMALLEST_SHARE = 2048, FEW_ROWS = 1000, DEEPEST = 64, MOST_FOLDINGS = 4 };

enum { IS_PASSING_ENTRY = BLOCK_IS_FOREIGN << 1 };

uint32_t owner_tree_add(struct owner_tree *tree, uint32_t parent, enum owner_kind kind,
                        struct label_step step)
{
    struct owner_node above = tree->nodes.count ? tree->nodes.items[parent] : (struct owner_node){ 0 };
    VECTOR_PUSH(&tree->nodes,
                (struct owner_node){ parent, kind, step, .path_key = hash_step(above.path_key, step.key),
                                     .hops = above.hops });
    return (uint32_t)tree->nodes.count - 1;
}

void owner_tree_add_path(const struct owner_tree *tree, uint32_t ancestor, uint32_t node, struct text *path)
{
    if (node == ancestor || node == TOP_NODE)
        return;
    owner_tree_add_path(tree, ancestor, tree->nodes.items[node].parent, path);
    text_add(path, tree->nodes.items[node].step.text);
}

static void drop_strands(strand_list *strands)
{
    VECTOR_EACH (strand, strands)
        free(strand->targets.items);
    free(strands->items);
}

/* One node, while its own blocks are being found. */
struct gathering {
    struct owner_tree *tree;
    uint32_t node;
    struct block_span span;
    uint32_t *own; /* In `spare`. */
    uint32_t own_count, own_read;
    strand_list *strands;
    struct map strand_numbers; /* By label; from 1. */
    struct map families;
    uint32_t last_reading;
    bool has_new_family;
};

static inline void take_own(struct gathering *gathering, uint32_t block)
{
    struct owner_tree *tree = gathering->tree;
    const struct graph_block *taken = &tree->graph->blocks[block];
    if (tree->positions[block] != gathering->node)
        return;
    tree->positions[block] |= POSITION_OWN;
    gathering->own[gathering->own_count++] = block;
    if (taken->reading == gathering->last_reading || taken[0].first_pointer == taken[1].first_pointer)
        return;
    gathering->last_reading = taken->reading;
    uint64_t *known = map_slot(&gathering->families, block_family(tree, block));
    gathering->has_new_family |= !*known;
    *known = true;
}

static void take_families(struct gathering *gathering)
{
    const struct owner_tree *tree = gathering->tree;
    uint32_t last_reading = 0;
    bool is_kin = false;
    for (uint32_t i = 0; i < gathering->span.count; i++) {
        uint32_t block = tree->order[gathering->span.first + i];
        if (tree->graph->blocks[block].reading != last_reading) {
            last_reading = tree->graph->blocks[block].reading;
            is_kin = map_get(&gathering->families, block_family(tree, block));
        }
        if (is_kin)
            take_own(gathering, block);
    }
}

static void add_to_strand(strand_list *strands, struct map *numbers, const struct graph_pointer *pointer)
{
    struct strand *strand = strands->count ? &strands->items[strands->count - 1] : NULL;
    if (!strand || strand->label != pointer->label || strand->taken) {
        uint64_t *number = map_slot(numbers, pointer->label);
        if (!*number) {
            VECTOR_PUSH(strands, (struct strand){ .label = pointer->label });
            *number = strands->count;
        }
        strand = &strands->items[*number - 1];
    }
    VECTOR_PUSH(&strand->targets, pointer->target);
}

/* Returns how many blocks are the node's own. The strands that are left all have a step to go. */
static uint32_t gather_own(struct owner_tree *tree, uint32_t node, struct block_span span,
                           strand_list *strands)
{
    struct gathering gathering = { tree, node, span, tree->spare + span.first, .strands = strands };
    size_t kept = 0;
    VECTOR_EACH (strand, strands) {
        if (strand->taken < tree->labels->all.items[strand->label].step_count) {
            strands->items[kept++] = *strand;
            continue;
        }
        VECTOR_EACH (target, &strand->targets)
            take_own(&gathering, *target);
        free(strand->targets.items);
    }
    strands->count = kept;
    tree->nodes.items[node].hops += gathering.own_count != 0;
    for (unsigned foldings = 0;
         gathering.own_read < gathering.own_count && gathering.own_count < span.count;) {
        if (gathering.has_new_family && foldings++ < MOST_FOLDINGS)
            take_families(&gathering);
        gathering.has_new_family = false;
        uint32_t block = gathering.own[gathering.own_read++];
        EACH_POINTER(pointer, tree->graph, block)
        {
            if (!pointer_owns(tree, pointer) || tree->positions[pointer->target] != node)
                continue;
            if (tree->labels->all.items[pointer->label].step_count)
                add_to_strand(strands, &gathering.strand_numbers, pointer);
            else
                take_own(&gathering, pointer->target);
        }
    }
    map_clear(&gathering.strand_numbers);
    map_clear(&gathering.families);
    return gathering.own_count;
}

/* Hands each strand on to the child of its next step. */
static share_list make_children(struct owner_tree *tree, uint32_t node, strand_list *strands)
{
    share_list shares = { 0 };
    SCOPED(map_clear) struct map numbers = { 0 };
    VECTOR_EACH (strand, strands) {
        struct label_step step = tree->labels->all.items[strand->label].steps[strand->taken++];
        uint64_t *number = map_slot(&numbers, step.key);
        if (!*number) {
            VECTOR_PUSH(&shares, (struct share){ .node = owner_tree_add(
                                                     tree, node, node ? OWNER_MEMBER : OWNER_ROOT, step) });
            *number = shares.count;
        }
        struct share *share = VECTOR_REACH(&shares, *number - 1);
        VECTOR_PUSH(&share->strands, *strand);
    }
    strands->count = 0;
    return shares;
}

/* The colours are the numbers of the children, from `first`, and then `mixed`. */
struct palette {
    uint32_t blank, first, mixed;
};

/* A block changes twice at most, from blank to a colour and from that to mixed. `stack` has room for all. */
static void paint(struct owner_tree *tree, struct palette palette, uint32_t start, uint32_t colour,
                  uint32_t *stack)
{
    uint32_t *positions = tree->positions;
    bool is_mixing = colour == palette.mixed;
    size_t count = 0;
    positions[start] = colour;
    for (stack[count++] = start; count;) {
        uint32_t block = stack[--count];
        if (positions[block] != colour)
            continue;
        EACH_POINTER(pointer, tree->graph, block)
        {
            if (!pointer_owns(tree, pointer))
                continue;
            uint32_t found = positions[pointer->target];
            bool has_other = found != colour && found - palette.first < palette.mixed - palette.first;
            if (found == palette.blank || (has_other && is_mixing)) {
                positions[pointer->target] = colour;
                stack[count++] = pointer->target;
            } else if (has_other) {
                /* The other colour has been wherever it leads, so none of that is on our stack. */
                paint(tree, palette, pointer->target, palette.mixed, stack + count);
            }
        }
    }
}

static void paint_from(struct owner_tree *tree, struct palette palette, uint32_t start, uint32_t colour,
                       uint32_t *stack)
{
    uint32_t found = tree->positions[start];
    if (found == palette.blank)
        paint(tree, palette, start, colour, stack);
    else if (found != colour && found - palette.first < palette.mixed - palette.first)
        paint(tree, palette, start, palette.mixed, stack);
}

static void paint_children(struct owner_tree *tree, struct palette palette, struct block_span span,
                           share_list *shares)
{
    uint32_t *stack = tree->spare + span.first;
    bool has_foreign = false;
    for (uint32_t i = 0; tree->has_foreign && i < span.count; i++) {
        uint32_t block = tree->order[span.first + i];
        if (tree->graph->states[block] & BLOCK_IS_FOREIGN && tree->positions[block] == palette.blank) {
            paint(tree, palette, block, palette.mixed, stack);
            has_foreign = true;
        }
    }
    if (shares->count == 1 && !has_foreign) {
        for (uint32_t i = 0; i < span.count; i++)
            if (tree->positions[tree->order[span.first + i]] == palette.blank)
                tree->positions[tree->order[span.first + i]] = palette.first;
        return;
    }
    VECTOR_EACH (share, shares)
        VECTOR_EACH (strand, &share->strands)
            VECTOR_EACH (target, &strand->targets)
                paint_from(tree, palette, *target, share->node, stack);
}

void owner_tree_sort(struct owner_tree *tree, struct block_span span, share_list *shares)
{
    uint32_t *order = tree->order + span.first;
    uint32_t first = shares->items->node;
    uint32_t others = 0;
    bool is_sorted = true;
    /* Neighbours mostly go together, so they are counted in runs. */
    for (uint32_t i = 0, last = 0, start; (start = i) < span.count;) {
        uint32_t position = tree->positions[order[i]];
        uint64_t weight = 0;
        for (; i < span.count && tree->positions[order[i]] == position; i++) {
            const struct graph_block *block = &tree->graph->blocks[order[i]];
            weight += tree->graph->sites.items[block->site].counts ? block->size + UINT64_C(1) : 0;
        }
        uint32_t rank = position - first < shares->count ? position - first + 1 : 0;
        is_sorted &= rank >= last;
        last = rank;
        *(rank ? &shares->items[rank - 1].span.count : &others) += i - start;
        if (rank)
            shares->items[rank - 1].weight += weight;
    }
    SCOPED(drop_memory) uint32_t *next = xcalloc(shares->count, sizeof *next);
    for (uint32_t i = 0, start = others; i < shares->count; start += shares->items[i++].span.count) {
        shares->items[i].span.first = span.first + start;
        next[i] = start;
    }
    if (is_sorted)
        return;
    uint32_t *sorted = tree->spare + span.first;
    others = 0;
    for (uint32_t i = 0; i < span.count; i++) {
        uint32_t number = tree->positions[order[i]] - first;
        sorted[number < shares->count ? next[number]++ : others++] = order[i];
    }
    memcpy(order, sorted, span.count * sizeof *order);
}

static void split(struct owner_tree *tree, uint32_t node, struct block_span span, strand_list *strands,
                  unsigned depth)
{
    if (gather_own(tree, node, span, strands) == span.count || !strands->count || depth == DEEPEST)
        return;
    uint32_t first_child = (uint32_t)tree->nodes.count;
    share_list shares = make_children(tree, node, strands);
    uint32_t mixed = owner_tree_add(tree, node, OWNER_SHARED, (struct label_step){ .text = "" });
    tree->nodes.items[mixed].is_folded = true;
    paint_children(tree, (struct palette){ node, first_child, mixed }, span, &shares);
    VECTOR_PUSH(&shares, (struct share){ .node = mixed });
    owner_tree_sort(tree, span, &shares);
    SCOPED(drop_sharing)
    struct sharing sharing = {
        .tree = tree, .parent = node, .position = mixed, .span = shares.items[--shares.count].span
    };
    struct block_span children = { shares.items->span.first, sharing.span.first - shares.items->span.first };
    for (size_t i = 0; sharing.span.count && i < shares.count; i++)
        VECTOR_EACH (strand, &shares.items[i].strands)
            sharing_add_strand(&sharing, strand);
    owner_tree_descend(tree, &shares, depth + 1);
    if (sharing.span.count) {
        sharing_add_blocks(&sharing, children);
        sharing_divide(&sharing, depth + 1);
    }
}

static int compare_weights(const void *first, const void *second)
{
    const struct share *a = first;
    const struct share *b = second;
    int order = compare_numbers(b->weight, a->weight);
    return order ? order : compare_numbers(a->node, b->node);
}

void owner_tree_descend(struct owner_tree *tree, share_list *shares, unsigned depth)
{
    VECTOR_SORT(shares, compare_weights);
    VECTOR_EACH (share, shares) {
        bool has_row = share->weight && (share->weight >= tree->least_weight || tree->rows < FEW_ROWS);
        tree->nodes.items[share->node].is_folded = !has_row;
        tree->rows += has_row;
    }
    VECTOR_EACH (share, shares) {
        if (!tree->nodes.items[share->node].is_folded)
            split(tree, share->node, share->span, &share->strands, depth);
        drop_strands(&share->strands);
    }
    free(shares->items);
    *shares = (share_list){ 0 };
}

/* Moves what a block leads to from `unowned` into the top node. A block that was taken for the start of a
 * chain is none if this one leads to it. */
static void reach(struct owner_tree *tree, uint32_t start, uint32_t unowned)
{
    uint32_t *stack = tree->spare;
    size_t count = 0;
    tree->positions[start] = TOP_NODE;
    for (stack[count++] = start; count;) {
        uint32_t block = stack[--count];
        EACH_POINTER(pointer, tree->graph, block)
        {
            if (!pointer_owns(tree, pointer))
                continue;
            if (tree->positions[pointer->target] == unowned) {
                tree->positions[pointer->target] = TOP_NODE;
                stack[count++] = pointer->target;
            } else if (pointer->target != start) {
                tree->graph->states[pointer->target] &= (uint8_t)~IS_PASSING_ENTRY;
            }
        }
    }
}

/* Returns the strands of the roots that own something. */
static strand_list reach_from_roots(struct owner_tree *tree, uint32_t unowned)
{
    struct heap_graph *graph = tree->graph;
    for (enum label_claim claim = CLAIM_OWNS; claim <= CLAIM_PASSING; claim++) {
        /* Backwards, so that the outermost frame of a thread comes first. */
        for (size_t root = graph->roots.count; root--;) {
            struct graph_pointer *pointer = graph_root_pointer(graph, root);
            if (pointer->target == NO_BLOCK || tree->labels->all.items[pointer->label].claim != claim)
                continue;
            if (tree->positions[pointer->target] == unowned) {
                graph->states[pointer->target] |= claim == CLAIM_OWNS ? 0 : IS_PASSING_ENTRY;
                reach(tree, pointer->target, unowned);
            } else if (claim != CLAIM_OWNS) {
                pointer->target = NO_BLOCK;
            }
        }
    }
    strand_list strands = { 0 };
    SCOPED(map_clear) struct map numbers = { 0 };
    for (size_t root = 0; root < graph->roots.count; root++) {
        const struct graph_pointer *pointer = graph_root_pointer(graph, root);
        if (pointer_owns(tree, pointer) && tree->positions[pointer->target] == TOP_NODE &&
            (tree->labels->all.items[pointer->label].claim == CLAIM_OWNS ||
             graph->states[pointer->target] & IS_PASSING_ENTRY))
            add_to_strand(&strands, &numbers, pointer);
    }
    return strands;
}

void owner_tree_build(struct owner_tree *tree)
{
    struct heap_graph *graph = tree->graph;
    owner_tree_add(tree, TOP_NODE, OWNER_OTHERS, (struct label_step){ .text = "(smaller roots)" });
    uint32_t unowned =
        owner_tree_add(tree, TOP_NODE, OWNER_NONE, (struct label_step){ .text = "(not owned)" });
    uint32_t lost = owner_tree_add(tree, TOP_NODE, OWNER_LOST, (struct label_step){ .text = "(lost)" });
    tree->positions = graph->scratch;
    tree->order = tree->positions + graph->block_count;
    tree->spare = graph_allocate(graph->block_count, sizeof *tree->spare);
    for (uint32_t block = 0; block < graph->block_count; block++) {
        tree->positions[block] = graph_is_lost(graph, block) ? lost : unowned;
        tree->order[block] = block;
    }
    SCOPED(drop_strands) strand_list strands = reach_from_roots(tree, unowned);
    SCOPED(drop_vector) share_list parts = { 0 };
    for (uint32_t node = TOP_NODE; node <= lost; node++)
        VECTOR_PUSH(&parts, (struct share){ .node = node });
    owner_tree_sort(tree, (struct block_span){ 0, graph->block_count }, &parts);
    tree->least_weight = (parts.items[TOP_NODE].weight + parts.items[unowned].weight) / SMALLEST_SHARE;
    split(tree, TOP_NODE, parts.items[TOP_NODE].span, &strands, 0);

    SCOPED(drop_sharing)
    struct sharing sharing = {
        .tree = tree, .parent = unowned, .position = unowned, .span = parts.items[unowned].span
    };
    if (sharing.span.count) {
        sharing_add_roots(&sharing);
        sharing_add_blocks(&sharing, parts.items[TOP_NODE].span);
        sharing_divide(&sharing, 1);
    }
}

void drop_owner_tree(struct owner_tree *tree)
{
    free(tree->nodes.items);
    free(tree->spare);
    map_clear(&tree->foreign_holders);
    arena_clear(&tree->texts);
}
