/* It keeps the packings that no other beats in both weight and worth, adding the items from the densest down,
 * and drops those that could not beat the best even with fractions of the items that are left. */
#include "analysis/heat/knapsack.h"

#include "base/scoped.h"
#include "base/sort.h"
#include "base/vector.h"

/* Allows for rounding, without which packings of equal density would all be kept. */
static const double tolerance = 1e-9;

struct packing {
    uint64_t weight;
    double worth;
    size_t last_choice; /* From 1. */
};

struct packings {
    struct packing *items;
    size_t count, capacity;
};

struct choice {
    size_t item, previous;
};

struct solver {
    struct knapsack_item *items;
    size_t count;
    uint64_t capacity;
    struct packing *sums; /* Of the items before each. */
    VECTOR(struct choice) choices;
    struct packing best;
};

static int compare_densities(const void *first, const void *second)
{
    const struct knapsack_item *a = first;
    const struct knapsack_item *b = second;
    int order = compare_reals(b->worth / (double)b->weight, a->worth / (double)a->weight);
    return order ? order : compare_numbers(b->weight, a->weight);
}

static void add_item(struct solver *solver, struct packing *packing, size_t item)
{
    VECTOR_PUSH(&solver->choices, (struct choice){ item, packing->last_choice });
    *packing = (struct packing){ packing->weight + solver->items[item].weight,
                                 packing->worth + solver->items[item].worth, solver->choices.count };
}

static bool is_promising(const struct solver *solver, struct packing packing, size_t next)
{
    const struct packing *sums = solver->sums;
    uint64_t room = solver->capacity - packing.weight;
    size_t low = next;
    for (size_t high = solver->count; low < high;) {
        size_t middle = (low + high + 1) / 2;
        if (sums[middle].weight - sums[next].weight <= room)
            low = middle;
        else
            high = middle - 1;
    }
    double bound = packing.worth + sums[low].worth - sums[next].worth;
    if (low < solver->count)
        bound += solver->items[low].worth * (double)(room - (sums[low].weight - sums[next].weight)) /
                 (double)solver->items[low].weight;
    return bound > solver->best.worth * (1 + tolerance);
}

/* Both lists are in order of weight, and so of worth. */
static void offer_item(struct solver *solver, size_t index, const struct packings *before,
                       struct packings *after)
{
    const struct knapsack_item *item = &solver->items[index];
    double most_worth = -1;
    after->count = 0;
    for (size_t without = 0, with = 0;;) {
        bool can_add = with < before->count && item->weight <= solver->capacity - before->items[with].weight;
        if (!can_add && without == before->count)
            return;
        bool adds = can_add && (without == before->count ||
                                before->items[with].weight + item->weight < before->items[without].weight);
        struct packing packing = before->items[adds ? with++ : without++];
        if (packing.worth + (adds ? item->worth : 0) <= most_worth)
            continue;
        if (adds)
            add_item(solver, &packing, index);
        most_worth = packing.worth;
        if (packing.worth > solver->best.worth)
            solver->best = packing;
        if (is_promising(solver, packing, index + 1))
            VECTOR_PUSH(after, packing);
        else if (adds && solver->best.last_choice != packing.last_choice)
            solver->choices.count--;
    }
}

double knapsack_solve(struct knapsack_item *items, size_t count, uint64_t capacity)
{
    if (count)
        qsort(items, count, sizeof *items, compare_densities);
    SCOPED(drop_memory) struct packing *sums = xcalloc(count + 1, sizeof *sums);
    struct solver solver = { items, count, capacity, sums, .best = { 0 } };
    for (size_t i = 0; i < count; i++) {
        items[i].is_chosen = false;
        sums[i + 1] = (struct packing){ sums[i].weight + items[i].weight, sums[i].worth + items[i].worth, 0 };
        if (items[i].worth > 0 && items[i].weight <= capacity - solver.best.weight)
            add_item(&solver, &solver.best, i);
    }
    struct packings lists[2] = { 0 };
    VECTOR_PUSH(&lists[0], (struct packing){ 0 });
    for (size_t i = 0; i < count; i++)
        offer_item(&solver, i, &lists[i % 2], &lists[(i + 1) % 2]);
    for (size_t choice = solver.best.last_choice; choice; choice = solver.choices.items[choice - 1].previous)
        items[solver.choices.items[choice - 1].item].is_chosen = true;
    free(lists[0].items);
    free(lists[1].items);
    free(solver.choices.items);
    return solver.best.worth;
}
