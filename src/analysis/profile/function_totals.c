#include "analysis/profile/function_totals.h"

#include "base/scoped.h"

/* The totals that a label adds to. */
struct name_list {
    uint32_t first, count;
};

struct tally {
    struct function_totals totals;
    struct map numbers; /* By name; from 1. */
    VECTOR(uint32_t) names;
    struct name_list *names_of_label;
    uint32_t *depths;           /* How often each name is on the way to the current node. */
    uint64_t sum[METRIC_COUNT]; /* Of all the stacks that the walk has passed. */
};

static struct function_total *add_name(struct tally *tally, const char *name, bool is_of_new_function)
{
    uint64_t *number = map_slot(&tally->numbers, hash_text(0, name));
    *number = *number ? *number : tally->totals.count + 1;
    VECTOR_PUSH(&tally->names, (uint32_t)*number - 1);
    struct function_total *total = VECTOR_REACH(&tally->totals, *number - 1);
    total->name = name;
    total->functions += is_of_new_function;
    return total;
}

static void add_names(struct tally *tally, const char *name)
{
    uint64_t known = map_get(&tally->numbers, hash_text(0, name));
    bool is_new = !known || !VECTOR_REACH(&tally->totals, known - 1)->is_whole;
    add_name(tally, name, is_new)->is_whole = true;
    for (int depth = 0; *name; name++) {
        depth += (*name == '<') - (*name == '>');
        if (depth <= 0 && text_starts_with(name, "::"))
            add_name(tally, name + strlen("::"), is_new);
    }
}

/* A name gets what the sum gains between the entry into its outermost node and the way out of it. */
static void pass_label(struct tally *tally, uint32_t label, bool is_entry)
{
    struct name_list list = tally->names_of_label[label];
    for (uint32_t i = list.first; i < list.first + list.count; i++) {
        uint32_t name = tally->names.items[i];
        if (is_entry ? tally->depths[name]++ : --tally->depths[name])
            continue;
        uint64_t *metrics = tally->totals.items[name].metrics;
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            metrics[metric] += is_entry ? -tally->sum[metric] : tally->sum[metric];
    }
}

static void add_row(struct tally *tally, const struct call_tree *tree, const struct stack_figures *figures,
                    uint32_t row)
{
    const struct call_node *nodes = tree->nodes.items;
    for (uint32_t node = figures->allocators[row]; node; node = nodes[node].parent)
        pass_label(tally, nodes[node].label, true);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        tally->sum[metric] += figures->rows.items[row].metrics[metric];
    for (uint32_t node = figures->allocators[row]; node; node = nodes[node].parent)
        pass_label(tally, nodes[node].label, false);
}

static void walk(struct tally *tally, const struct call_tree *tree, const struct stack_figures *figures)
{
    /* The rows of each node as a linked list; from 1. */
    SCOPED(drop_memory) uint32_t *first_rows = xcalloc(tree->nodes.count, sizeof *first_rows);
    SCOPED(drop_memory) uint32_t *next_rows = xcalloc(figures->rows.count + 1, sizeof *next_rows);
    for (uint32_t row = 1; row <= figures->rows.count; row++) {
        next_rows[row] = first_rows[figures->nodes[row - 1]];
        first_rows[figures->nodes[row - 1]] = row;
    }
    const struct call_node *nodes = tree->nodes.items;
    for (uint32_t node = nodes->first_child; node;) {
        pass_label(tally, nodes[node].label, true);
        for (uint32_t row = first_rows[node]; row; row = next_rows[row])
            add_row(tally, tree, figures, row - 1);
        uint32_t next = nodes[node].first_child;
        for (; !next && node; node = nodes[node].parent) {
            pass_label(tally, nodes[node].label, false);
            next = nodes[node].next_sibling;
        }
        node = next;
    }
}

struct function_totals function_totals_find(const struct call_tree *tree, const struct stack_figures *figures)
{
    struct tally tally = { .names_of_label = xcalloc(tree->labels.count + 1, sizeof(struct name_list)) };
    for (size_t i = 0; i < tree->labels.count; i++) {
        uint32_t first = (uint32_t)tally.names.count;
        if (tree->labels.items[i].frame->location.function)
            add_names(&tally, tree->labels.items[i].name);
        tally.names_of_label[i] = (struct name_list){ first, (uint32_t)tally.names.count - first };
    }
    tally.depths = xcalloc(tally.totals.count + 1, sizeof *tally.depths);
    if (tally.totals.count)
        walk(&tally, tree, figures);
    size_t kept = 0;
    VECTOR_EACH (total, &tally.totals)
        if (total->is_whole || total->functions > 1)
            tally.totals.items[kept++] = *total;
    tally.totals.count = kept;
    map_clear(&tally.numbers);
    free(tally.names.items);
    free(tally.names_of_label);
    free(tally.depths);
    return tally.totals;
}
