#include "analysis/heat/segments.h"

#include "base/scoped.h"
#include "base/sort.h"

#include <math.h>

/* The first three are the placement library's. */
enum {
    STEP = 16,
    SMALLEST_BLOCK = 32,
    LARGEST_SMALL_BLOCK = 2048,
    LINE = 64,
    FEWEST_SAMPLES = 5,
    DEEPEST_CUT = 12
};

/* The logarithm of how much likelier two densities must be than one. Chance alone rarely gives more than 8.
 */
static const double clear_difference = 12;
static const double least_share = 0.0005;

struct located {
    uint64_t unit;
    const struct hot_sample *sample;
};

struct cutter {
    struct segments *segments;
    struct segment whole;
    double scale; /* Spreads the samples without an offset over those with one. */
    double least_stall;
};

static uint64_t units_of(uint64_t size, uint64_t unit)
{
    return size / unit + (size % unit != 0);
}

static struct segment whole_of(const struct hot_object *object, uint64_t granularity)
{
    const struct heat_object_record *record = &object->record;
    struct segment whole = { .object = object };
    bool is_single = record->kind == HEAT_OF_HEAP
                         ? record->bytes - record->block_size < record->block_size / 8
                         : record->kind == HEAT_OF_GLOBAL && record->symbol;
    whole.has_place = is_single && record->bytes > granularity && record->bytes > LARGEST_SMALL_BLOCK;
    if (whole.has_place || record->kind != HEAT_OF_HEAP) {
        /* The linker packs small globals and functions. */
        whole.unit = whole.has_place ? granularity : units_of(record->bytes, LINE) * LINE;
        whole.units = units_of(record->bytes, whole.unit);
        return whole;
    }
    uint64_t size = object->mean_size > SMALLEST_BLOCK ? object->mean_size : SMALLEST_BLOCK;
    uint64_t blocks = units_of(record->bytes, object->mean_size ? object->mean_size : 1);
    uint64_t spacing = units_of(size, STEP) * STEP;
    uint64_t least_unit = granularity < PAGE ? granularity : PAGE;
    whole.unit = units_of(spacing, least_unit) * least_unit;
    whole.units = units_of(blocks, whole.unit / spacing);
    return whole;
}

static double likelihood(size_t count, uint64_t units)
{
    return count ? (double)count * log((double)count / (double)units) : 0;
}

static void keep(struct cutter *cutter, const struct located *samples, size_t count, uint64_t from,
                 uint64_t to)
{
    struct segment segment = cutter->whole;
    segment.start = from * segment.unit;
    segment.units = to - from;
    for (size_t i = 0; i < count; i++)
        segment.slices[samples[i].sample->slice] += samples[i].sample->stall * cutter->scale;
    segment.worth = segment_stall(&segment);
    if (count >= FEWEST_SAMPLES && segment.worth >= cutter->least_stall)
        VECTOR_PUSH(cutter->segments, segment);
}

/* Where the density changes most clearly, which is always at the edge of a unit that has a sample. */
static void cut(struct cutter *cutter, const struct located *samples, size_t count, uint64_t from,
                uint64_t to, unsigned depth)
{
    double best = likelihood(count, to - from) + clear_difference;
    size_t best_index = 0;
    uint64_t best_edge = 0;
    for (size_t i = 0; i <= count && depth < DEEPEST_CUT; i++) {
        uint64_t edges[] = { i ? samples[i - 1].unit + 1 : from, i < count ? samples[i].unit : to };
        for (size_t side = 0; side < COUNT_OF(edges) && edges[0] <= edges[1]; side++) {
            uint64_t edge = edges[side];
            double split = edge > from && edge < to
                               ? likelihood(i, edge - from) + likelihood(count - i, to - edge)
                               : best;
            if (split > best) {
                best = split;
                best_index = i;
                best_edge = edge;
            }
        }
    }
    if (!best_edge) {
        keep(cutter, samples, count, from, to);
        return;
    }
    cut(cutter, samples, best_index, from, best_edge, depth + 1);
    cut(cutter, samples + best_index, count - best_index, best_edge, to, depth + 1);
}

static int compare_located(const void *first, const void *second)
{
    return compare_numbers(((const struct located *)first)->unit, ((const struct located *)second)->unit);
}

void segments_add(struct segments *segments, const struct heat *heat, const struct hot_object *object,
                  uint64_t granularity, enum ranking ranking)
{
    struct cutter cutter = { segments, whole_of(object, granularity), 1,
                             least_share * (double)heat->record.total };
    if (ranking != RANK_BY_STALLS) {
        cutter.whole.worth =
            (double)(ranking == RANK_BY_MISSES ? object->record.misses : object->record.accesses);
        memcpy(cutter.whole.slices, object->slices, sizeof object->slices);
        if (cutter.whole.worth > 0)
            VECTOR_PUSH(segments, cutter.whole);
        return;
    }
    if (object->verdict >= HEAT_CACHED)
        return;
    double located_stall = 0;
    for (size_t i = 0; cutter.whole.has_place && i < object->sample_count; i++)
        located_stall += object->samples[i].offset ? object->samples[i].stall : 0;
    bool can_cut = 2 * located_stall > object->stall;
    SCOPED(drop_vector) VECTOR(struct located) samples = { 0 };
    for (const struct hot_sample *sample = object->samples; sample < object->samples + object->sample_count;
         sample++) {
        uint64_t unit = (sample->offset - 1) / cutter.whole.unit;
        if (sample->stall > 0 && (!can_cut || (sample->offset && unit < cutter.whole.units)))
            VECTOR_PUSH(&samples, (struct located){ unit, sample });
    }
    VECTOR_SORT(&samples, compare_located);
    cutter.scale = can_cut ? object->stall / located_stall : 1;
    if (samples.count)
        cut(&cutter, samples.items, samples.count, 0, cutter.whole.units, can_cut ? 0 : DEEPEST_CUT);
}

double segment_stall(const struct segment *segment)
{
    double stall = 0;
    for (size_t slice = 0; slice < HEAT_SLICES; slice++)
        stall += segment->slices[slice];
    return stall;
}
