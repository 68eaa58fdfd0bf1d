#include "analysis/heat/placement.h"

#include "analysis/heat/knapsack.h"
#include "base/scoped.h"
#include "base/sort.h"

/* What a further phase must add, as a share of what one plan for the whole run gains. */
static const double worth_a_phase = 0.1;

static double stall_in(const struct segment *segment, unsigned from, unsigned to)
{
    double stall = 0;
    while (from < to)
        stall += segment->slices[from++];
    return stall;
}

struct placement placement_choose(const struct segments *segments, uint64_t budget, unsigned from,
                                  unsigned to)
{
    SCOPED(drop_vector) VECTOR(struct knapsack_item) items = { 0 };
    for (size_t i = 0; i < segments->count; i++) {
        const struct segment *segment = &segments->items[i];
        double worth = to - from == HEAT_SLICES ? segment->worth : stall_in(segment, from, to);
        uint64_t left = segment->units < budget / segment->unit ? segment->units : budget / segment->unit;
        /* Pieces of 1, 2, 4 and so on make up any number of units. */
        for (uint64_t piece = 1; left && worth > 0; left -= piece, piece *= 2) {
            piece = piece < left ? piece : left;
            VECTOR_PUSH(&items,
                        (struct knapsack_item){ piece * segment->unit,
                                                worth * (double)piece / (double)segment->units, .owner = i });
        }
    }
    knapsack_solve(items.items, items.count, budget);
    struct placement placement = { from, to, .units = xcalloc(segments->count + 1, sizeof(uint64_t)) };
    VECTOR_EACH (item, &items) {
        const struct segment *segment = &segments->items[item->owner];
        uint64_t units = item->is_chosen ? item->weight / segment->unit : 0;
        placement.units[item->owner] += units;
        placement.bytes += units * segment->unit;
        placement.stall += stall_in(segment, from, to) * (double)units / (double)segment->units;
    }
    return placement;
}

void drop_placement(struct placement *placement)
{
    free(placement->units);
}

struct share {
    double stall, bytes;
};

static int compare_shares(const void *first, const void *second)
{
    const struct share *a = first;
    const struct share *b = second;
    return compare_reals(b->stall / b->bytes, a->stall / a->bytes);
}

/* With fractions, which is near enough to compare some hundred intervals. */
static double rough_gain(const struct segments *segments, uint64_t budget, unsigned from, unsigned to)
{
    SCOPED(drop_vector) VECTOR(struct share) shares = { 0 };
    VECTOR_EACH (segment, segments)
        if (segment->unit <= budget)
            VECTOR_PUSH(&shares, (struct share){ stall_in(segment, from, to),
                                                 (double)segment->unit * (double)segment->units });
    VECTOR_SORT(&shares, compare_shares);
    double room = (double)budget;
    double gain = 0;
    for (size_t i = 0; i < shares.count && room > 0; i++) {
        gain += shares.items[i].stall * (room < shares.items[i].bytes ? room / shares.items[i].bytes : 1);
        room -= shares.items[i].bytes;
    }
    return gain;
}

static void add_phases(struct phase_plans *plans, const struct segments *segments, uint64_t budget,
                       const unsigned *starts, unsigned end)
{
    if (starts[end])
        add_phases(plans, segments, budget, starts, starts[end]);
    struct placement plan = placement_choose(segments, budget, starts[end], end);
    for (size_t i = 0; plans->count && i < segments->count; i++) {
        uint64_t before = plans->items[plans->count - 1].units[i];
        plans->bytes_copied += (before > plan.units[i] ? before - plan.units[i] : plan.units[i] - before) *
                               segments->items[i].unit;
    }
    plans->stall += plan.stall;
    VECTOR_PUSH(plans, plan);
}

struct phase_plans phase_plans_find(const struct segments *segments, uint64_t budget)
{
    double price = worth_a_phase * rough_gain(segments, budget, 0, HEAT_SLICES);
    double best[HEAT_SLICES + 1] = { 0 };
    unsigned starts[HEAT_SLICES + 1] = { 0 }; /* Of the last phase, in the best division up to each slice. */
    for (unsigned to = 1; to <= HEAT_SLICES; to++) {
        for (unsigned from = 0; from < to; from++) {
            double gain = best[from] + rough_gain(segments, budget, from, to) - (from ? price : 0);
            if (gain > best[to]) {
                best[to] = gain;
                starts[to] = from;
            }
        }
    }
    struct phase_plans plans = { 0 };
    add_phases(&plans, segments, budget, starts, HEAT_SLICES);
    return plans;
}

void drop_phase_plans(struct phase_plans *plans)
{
    VECTOR_EACH (plan, plans)
        drop_placement(plan);
    free(plans->items);
}
