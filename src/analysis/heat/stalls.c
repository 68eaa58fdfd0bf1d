#include "analysis/heat/stalls.h"

#include "base/scoped.h"

#include <math.h>

enum { LINE = 64, STEPS_TO_TELL = 20, HOT_LINE_SAMPLES = 4, HOT_LINE_EXCESS = 10 };

static const double ordered_share = 0.85;

/* A pass that gets many samples shows as addresses in order, whatever code makes it. */
static bool goes_in_order(const struct hot_object *object)
{
    size_t rises = 0;
    size_t steps = 0;
    uint64_t last = 0;
    for (const struct hot_sample *sample = object->samples; sample < object->samples + object->sample_count;
         sample++) {
        if (sample->is_stream || !sample->address)
            continue;
        steps += last && sample->address != last;
        rises += last && sample->address > last;
        last = sample->address;
    }
    return steps >= STEPS_TO_TELL &&
           fmax((double)rises, (double)(steps - rises)) >= ordered_share * (double)steps;
}

static double count_lines(const struct hot_object *object, struct map *counts)
{
    double located = 0;
    for (const struct hot_sample *sample = object->samples; sample < object->samples + object->sample_count;
         sample++) {
        if (sample->stall > 0 && sample->address) {
            ++*map_slot(counts, sample->address / LINE);
            located++;
        }
    }
    return located;
}

/* Among n samples of w lines, about n(n-1)/2w pairs share a line. A line that keeps turning up stays in the
 * cache, and is left out so that a busy head does not hide a large tail. */
static void estimate_working_set(struct hot_object *object, double cache_size)
{
    SCOPED(map_clear) struct map counts = { 0 };
    double located = count_lines(object, &counts);
    double size = (double)object->record.bytes;
    double hot =
        fmax(HOT_LINE_SAMPLES, fmax(HOT_LINE_EXCESS * located * LINE / size, located * LINE / cache_size));
    double rest = 0;
    double pairs = 0;
    double hot_lines = 0;
    for (struct hot_sample *sample = object->samples; sample < object->samples + object->sample_count;
         sample++) {
        double count =
            sample->stall > 0 && sample->address ? (double)map_get(&counts, sample->address / LINE) : 0;
        if (count >= hot) {
            sample->stall = 0;
            hot_lines += 1 / count;
        } else if (count > 0) {
            rest++;
            pairs += (count - 1) / 2;
        }
    }
    double estimate = rest * (rest - 1) / 2 / fmax(pairs, 1) * LINE;
    bool is_known = pairs >= 2 || size <= cache_size || estimate > cache_size;
    object->working_set = (uint64_t)(pairs >= 2 ? fmin(size, estimate + hot_lines * LINE) : size);
    object->verdict = is_known && object->record.kind != HEAT_OF_CODE ? HEAT_STALLS : HEAT_UNSURE;
}

static bool is_denser(const struct hot_object *a, const struct hot_object *b)
{
    return a->time * (double)b->working_set > b->time * (double)a->working_set;
}

/* The cache goes to the objects with the most samples for their size, among those in use at the time. */
static bool stays_in_cache(const struct heat *heat, const struct hot_object *object)
{
    uint64_t needed = object->working_set;
    for (size_t i = 0; i < heat->objects.count && needed <= heat->record.cache_size; i++) {
        const struct hot_object *other = &heat->objects.items[i];
        if (other->sample_count >= HOT_LINE_SAMPLES && other->working_set <= heat->record.cache_size &&
            is_denser(other, object) &&
            other->samples->time <= object->samples[object->sample_count - 1].time &&
            object->samples->time <= other->samples[other->sample_count - 1].time)
            needed += other->working_set;
    }
    return needed <= heat->record.cache_size;
}

static void clear_stalls(struct hot_object *object)
{
    for (size_t i = 0; i < object->sample_count; i++)
        object->samples[i].stall = 0;
}

static void add_up(const struct heat *heat, struct hot_object *object)
{
    double squares = 0;
    double streamed = 0;
    for (const struct hot_sample *sample = object->samples; sample < object->samples + object->sample_count;
         sample++) {
        object->stall += sample->stall;
        object->slices[sample->slice] += sample->stall;
        /* An event that stands only for itself was counted, not sampled. */
        squares += sample->stall * fmax(sample->stall - (double)heat->record.latency, 0);
        streamed += sample->is_stream ? sample->weight : 0;
    }
    object->error = 1.96 * sqrt(squares);
    if (heat->record.source == HEAT_BY_MODEL) {
        double missed = (double)object->record.misses * (double)heat->record.latency;
        object->verdict = object->stall > missed / 20 ? HEAT_STALLS
                          : missed > 0                ? HEAT_STREAMED
                                                      : HEAT_CACHED;
    } else if (object->stall <= object->time / 20) {
        object->verdict =
            2 * streamed > object->time && object->record.kind != HEAT_OF_CODE ? HEAT_STREAMED : HEAT_CACHED;
    }
}

void stalls_judge(struct heat *heat)
{
    bool is_sampled = heat->record.source != HEAT_BY_MODEL;
    VECTOR_EACH (object, &heat->objects) {
        bool is_stream = is_sampled && object->record.kind != HEAT_OF_CODE && goes_in_order(object);
        for (struct hot_sample *sample = object->samples; sample < object->samples + object->sample_count;
             sample++) {
            sample->is_stream |= is_stream;
            sample->stall = sample->is_stream ? 0 : sample->weight;
        }
        if (is_sampled)
            estimate_working_set(object, (double)heat->record.cache_size + 1);
    }
    VECTOR_EACH (object, &heat->objects) {
        if (is_sampled && object->sample_count && stays_in_cache(heat, object))
            clear_stalls(object);
        add_up(heat, object);
    }
}
