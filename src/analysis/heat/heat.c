#include "analysis/heat/heat.h"

#include "analysis/code/names.h"
#include "analysis/heat/stalls.h"
#include "analysis/profile/top.h"
#include "base/scoped.h"
#include "base/sort.h"

const char *const heat_verdict_names[] = { "stalls", "unsure", "cached", "streamed", NULL };

struct site_calls site_calls_of(struct own_code *code, uint32_t stack)
{
    struct site_calls calls = { 0 };
    const struct stack_frame *place = own_code_frame(code, stack);
    size_t real_frames = 0;
    bool has_reached_place = false;
    struct stack_walk walk = recording_walk(code->recording, stack);
    for (const struct stack_frame *frame; calls.count < SITE_CALLS && (frame = stack_walk_next(&walk));) {
        has_reached_place |= frame == place;
        bool is_real = frame->module && !frame->frame.restored && !frame->language;
        if (is_real && has_reached_place &&
            (frame == place || own_code_role(code, frame) >= ROLE_INSTALLED)) {
            calls.is_direct |= !real_frames;
            calls.frames[calls.count++] = frame;
            calls.key = hash_step(calls.key, frame_has_line(frame) ? line_key(frame) : frame->frame.id);
            calls.first_key = calls.count == 1 ? calls.key : calls.first_key;
        }
        real_frames += is_real && !frame->inlined_into;
    }
    return calls;
}

static void choose_process(struct heat *heat, struct recording *recording, struct filter *filter)
{
    struct heat_record record;
    SCOPED(drop_cursor)
    struct record_cursor *records = FILTERED_READ(recording, filter, &record, EVERY_OWNER);
    while (cursor_next(records)) {
        heat->other_processes += heat->record.process && record.total;
        bool is_exact = record.source == HEAT_BY_MODEL;
        bool was_exact = heat->record.source == HEAT_BY_MODEL;
        if (!heat->record.process || is_exact > was_exact ||
            (is_exact == was_exact && record.total > heat->record.total)) {
            heat->record = record;
            heat->record.cache = arena_text(&heat->arena, record.cache ? record.cache : "?");
        }
    }
}

static void merge(struct heat_object_record *sum, const struct heat_object_record *part)
{
    sum->bytes += part->bytes;
    sum->accesses += part->accesses;
    sum->misses += part->misses;
    sum->block_size = part->block_size > sum->block_size ? part->block_size : sum->block_size;
    sum->type = part->type == sum->type ? sum->type : 0;
}

static void read_objects(struct heat *heat, struct own_code *code, struct filter *filter,
                         struct map *by_number, struct map *by_key)
{
    struct heat_object_record record;
    SCOPED(drop_cursor)
    struct record_cursor *records = FILTERED_READ(code->recording, filter, &record, heat->record.process);
    while (cursor_next(records)) {
        uint64_t key = record.stack    ? site_calls_of(code, record.stack).key
                       : record.module ? record.number
                                       : hash_text(0, record.name);
        uint64_t *position = map_slot(by_key, key);
        if (*position) {
            merge(&heat->objects.items[*position - 1].record, &record);
        } else {
            record.name = arena_text(&heat->arena, record.name ? record.name : "?");
            record.symbol = arena_text(&heat->arena, record.symbol);
            record.file = arena_text(&heat->arena, record.file);
            VECTOR_PUSH(&heat->objects, (struct hot_object){ .record = record, .key = key });
            *position = heat->objects.count;
        }
        *map_slot(by_number, record.number) = *position;
    }
}

/* A site may have held more when no sample found it, and have stacks that none did. */
static void add_site_figures(struct heat *heat, struct own_code *code, struct filter *filter,
                             const struct map *by_key)
{
    struct sums {
        uint64_t peak, allocations, allocated;
    };
    SCOPED(drop_memory) struct sums *sums = xcalloc(heat->objects.count + 1, sizeof *sums);
    struct site_record site;
    SCOPED(drop_cursor)
    struct record_cursor *sites = FILTERED_READ(code->recording, filter, &site, heat->record.process);
    while (cursor_next(sites)) {
        struct sums *sum = &sums[map_get(by_key, site_calls_of(code, site.stack).key)];
        *sum = (struct sums){ sum->peak + site.peak, sum->allocations + site.allocations,
                              sum->allocated + site.allocated };
    }
    for (size_t i = 0; i < heat->objects.count; i++) {
        struct hot_object *object = &heat->objects.items[i];
        const struct sums *sum = &sums[i + 1];
        object->record.bytes = sum->peak > object->record.bytes ? sum->peak : object->record.bytes;
        object->record.bytes += !object->record.bytes;
        object->mean_size = sum->allocations ? sum->allocated / sum->allocations : object->record.block_size;
    }
}

static int compare_samples(const void *first, const void *second)
{
    const struct hot_sample *a = first;
    const struct hot_sample *b = second;
    int order = compare_numbers(a->object, b->object);
    return order ? order : compare_numbers(a->time, b->time);
}

static void read_samples(struct heat *heat, struct recording *recording, const struct map *by_number)
{
    heat->start = UINT64_MAX;
    struct heat_sample_record record;
    SCOPED(drop_cursor)
    struct record_cursor *records = RECORDING_READ(recording, &record, heat->record.process);
    while (cursor_next(records)) {
        heat->start = record.time < heat->start ? record.time : heat->start;
        heat->end = record.time > heat->end ? record.time : heat->end;
        uint32_t position = (uint32_t)map_get(by_number, record.object);
        if (!position)
            continue;
        VECTOR_PUSH(&heat->samples, (struct hot_sample){ .object = position - 1,
                                                         .time = record.time,
                                                         .offset = record.offset,
                                                         .address = record.address,
                                                         .weight = (double)record.weight,
                                                         .is_stream = record.is_stream });
        heat->objects.items[position - 1].inferred += record.is_inferred ? (double)record.weight : 0;
    }
    VECTOR_SORT(&heat->samples, compare_samples);
    VECTOR_EACH (sample, &heat->samples) {
        struct hot_object *object = &heat->objects.items[sample->object];
        unsigned slice = (unsigned)((double)(sample->time - heat->start) /
                                    ((double)(heat->end - heat->start) + 1) * HEAT_SLICES);
        sample->slice = slice < HEAT_SLICES ? slice : HEAT_SLICES - 1;
        object->samples = object->samples ? object->samples : sample;
        object->sample_count++;
        object->time += sample->weight;
    }
}

static int compare_objects(const void *first, const void *second)
{
    const struct hot_object *a = first;
    const struct hot_object *b = second;
    int order = compare_reals(b->stall, a->stall);
    order = order ? order : compare_reals(b->time, a->time);
    return order ? order : compare_numbers(a->record.number, b->record.number);
}

struct heat heat_find(struct own_code *code, struct filter *filter)
{
    struct heat heat = { 0 };
    choose_process(&heat, code->recording, filter);
    if (!heat.record.process)
        return heat;
    SCOPED(map_clear) struct map by_number = { 0 };
    SCOPED(map_clear) struct map by_key = { 0 };
    read_objects(&heat, code, filter, &by_number, &by_key);
    add_site_figures(&heat, code, filter, &by_key);
    read_samples(&heat, code->recording, &by_number);
    stalls_judge(&heat);
    VECTOR_SORT(&heat.objects, compare_objects);
    return heat;
}

void drop_heat(struct heat *heat)
{
    free(heat->objects.items);
    free(heat->samples.items);
    arena_clear(&heat->arena);
}
