#include "supervisor/heat/samples.h"

#include "base/scoped.h"
#include "base/text.h"
#include "recording/reader.h"
#include "supervisor/heat/objects.h"
#include "supervisor/heat/settings.h"
#include "symbols/access/access.h"

#include <elf.h>

enum {
    STORED_SAMPLES = 100 * 1000,
    ENOUGH_SLOW_LOADS = 100,
    NOTABLE_SHARE = 1000,
    LINE = 64,
    START_OF_LINE = 16,
    LONG_COPY = 512,
    SMALLEST_STREAM = 4096,
    RDX = 1,
    X2 = 2,
};

struct samples {
    struct heat_sample_record *items;
    size_t count, capacity;
};

struct image_heat {
    struct heat_objects objects;
    struct samples samples, slow_loads;
    struct map neighbourhoods; /* By the hash of the code, which may be generated. */
    uint64_t total, unplaced, ticks, timer_ticks;
    uint32_t totals_row; /* In exact mode. */
};

static struct image_heat *heat_of(struct process_image *image)
{
    if (!image->heat && image->run->heat)
        image->heat = xcalloc(1, sizeof *image->heat);
    return image->heat;
}

static const struct neighbourhood *neighbourhood_of(struct image_heat *heat, const struct ledger_tick *tick)
{
    uint64_t key = tick->pc;
    for (size_t i = 0; i < sizeof tick->code; i += sizeof key) {
        uint64_t word;
        memcpy(&word, tick->code + i, sizeof word);
        key = hash_step(key, word);
    }
    uint64_t *known = map_slot(&heat->neighbourhoods, key);
    if (!*known)
        *known = (uintptr_t)neighbourhood_decode(tick->machine, tick->code, tick->code_before,
                                                 tick->code_after, tick->pc);
    return (const struct neighbourhood *)(uintptr_t)*known;
}

static const struct heat_place *place_of(const struct ledger_tick *tick, uint64_t address)
{
    static const struct heat_place nowhere;
    /* A block may lie within one of the others. */
    for (int pass = 0; pass < 2; pass++)
        for (const struct heat_place *place = tick->places; place < tick->places + tick->place_count; place++)
            if (address - place->start < place->size && (pass || place->kind == HEAT_BLOCK))
                return place;
    return &nowhere;
}

/* The loops of memcpy and memset are too long to follow, but their length is at hand. */
static bool is_long_copy(const struct process_image *image, const struct ledger_tick *tick,
                         struct access access)
{
    const struct image_module *module =
        tick->module - 1 < image->modules.count ? &image->modules.items[tick->module - 1] : NULL;
    const char *path =
        module && access.is_wide ? recording_module(image->run->recording, module->id)->path : NULL;
    return path && text_starts_with(text_file_name(path), "libc.") &&
           tick->registers[tick->machine == EM_X86_64 ? RDX : X2] >= LONG_COPY;
}

static void add_sample(struct samples *samples, struct heat_object *object, struct heat_sample_record sample)
{
    sample.object = object->record.number;
    object->weight += sample.weight;
    VECTOR_PUSH(samples, sample);
}

bool heat_read_tick(struct process_image *image, const void *bytes, size_t size)
{
    const struct ledger_tick *tick = bytes;
    struct image_heat *heat = heat_of(image);
    if (!heat || tick->place_count > (size - sizeof *tick) / sizeof *tick->places ||
        tick->code_before > HEAT_CODE_BEFORE || tick->code_after > HEAT_CODE_AFTER)
        return false;
    if (heat->totals_row)
        return true;
    heat->ticks++;
    heat->timer_ticks += tick->by_timer != 0;
    heat->total += tick->period;
    struct access access = access_find(neighbourhood_of(heat, tick), tick->registers);
    bool is_code = access.certainty == ACCESS_NONE;
    uint64_t address = is_code                                ? tick->pc
                       : place_of(tick, access.address)->kind ? access.address
                                                              : access.other_address;
    const struct heat_place *place = place_of(tick, address);
    uint64_t offset = UINT64_MAX;
    struct heat_object *object = heat_object_at(&heat->objects, image, place, address, is_code, &offset);
    if (!object) {
        heat->unplaced += tick->period;
        return true;
    }
    bool is_stream =
        is_code ? !access.follows_jump && tick->pc % LINE >= START_OF_LINE
                : (access.is_stream || is_long_copy(image, tick, access)) && place->size >= SMALLEST_STREAM;
    add_sample(&heat->samples, object,
               (struct heat_sample_record){
                   .time = run_time(image->run, tick->time),
                   .weight = tick->period,
                   .offset = access.certainty != ACCESS_NEAR ? offset + 1 : 0,
                   .address = access.certainty == ACCESS_NEAR && place->size > LINE ? 0 : address,
                   .is_stream = is_stream,
                   .is_inferred = access.certainty == ACCESS_STAND_IN });
    return true;
}

static uint64_t memory_latency(const struct cache_model *model)
{
    uint64_t latency = 0;
    for (size_t level = 0; level < CACHE_LEVELS && model->levels[level].size; level++)
        latency = model->levels[level].latency;
    return latency;
}

bool heat_read_touch(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_touch *touch = bytes;
    struct image_heat *heat = heat_of(image);
    if (!heat || touch->kind >= EXACT_EVENTS)
        return false;
    uint64_t offset = UINT64_MAX;
    struct heat_object *object = heat_object_at(&heat->objects, image, &touch->place, touch->address,
                                                touch->kind == EXACT_CODE_STALL, &offset);
    struct heat_sample_record sample = { .time = touch->time,
                                         .weight = touch->weight *
                                                   memory_latency(&image->run->heat->settings.cache),
                                         .offset = offset + 1 };
    if (!object)
        heat->unplaced += touch->kind == EXACT_STALL ? sample.weight : 0;
    else if (touch->kind == EXACT_SLOW_LOAD)
        add_sample(&heat->slow_loads, object,
                   (struct heat_sample_record){ .time = run_time(image->run, touch->time),
                                                .weight = touch->weight,
                                                .offset = offset + 1,
                                                .address = touch->address });
    else
        *(touch->kind == EXACT_ACCESS ? &object->record.accesses : &object->record.misses) += touch->weight;
    if (object && (touch->kind == EXACT_STALL || touch->kind == EXACT_CODE_STALL))
        add_sample(&heat->samples, object, sample);
    return true;
}

bool heat_read_exact(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_exact *record = bytes;
    struct image_heat *heat = heat_of(image);
    if (!heat || !ledger_view_row(&image->view, record->first_row))
        return false;
    heat->totals_row = record->first_row;
    heat->samples.count = heat->slow_loads.count = heat->unplaced = 0;
    return true;
}

void heat_end_batch(struct process_image *image)
{
    if (image->heat)
        heat_objects_note_held(&image->heat->objects, image);
}

static bool is_data(const struct image_heat *heat, const struct heat_sample_record *sample)
{
    return heat->objects.items.items[sample->object - 1].record.kind != HEAT_OF_CODE;
}

/* Loads overlap, so their latencies only divide the time that the clock has found to go to data. */
static struct samples with_slow_loads(const struct image_heat *heat)
{
    struct samples merged = { 0 };
    double data_time = (double)heat->unplaced;
    double latencies = 1;
    VECTOR_EACH (sample, &heat->samples) {
        if (is_data(heat, sample) && !sample->is_stream)
            data_time += (double)sample->weight;
        else
            VECTOR_PUSH(&merged, *sample);
    }
    VECTOR_EACH (load, &heat->slow_loads)
        latencies += (double)load->weight;
    VECTOR_EACH (load, &heat->slow_loads) {
        VECTOR_PUSH(&merged, *load);
        merged.items[merged.count - 1].weight = (uint64_t)((double)load->weight / latencies * data_time);
    }
    return merged;
}

/* Of an object's light samples, every few are stored as one, which keeps the totals. */
static void write_samples(struct process_image *image, const struct samples *samples)
{
    uint64_t least_weight = 0;
    for (size_t i = 0; samples->count > STORED_SAMPLES && i < samples->count; i++)
        least_weight += samples->items[i].weight;
    least_weight /= STORED_SAMPLES;
    SCOPED(drop_memory)
    struct heat_sample_record *pending = xcalloc(image->heat->objects.items.count + 1, sizeof *pending);
    VECTOR_EACH (sample, samples) {
        struct heat_sample_record *sum = &pending[sample->object];
        uint64_t weight = sum->weight + sample->weight;
        *sum = *sample;
        sum->process = image->record.id;
        sum->weight = weight;
        if (weight < least_weight)
            continue;
        RECORDING_ADD(image->run->recording, sum);
        sum->weight = 0;
    }
    for (size_t i = 1; i <= image->heat->objects.items.count; i++)
        if (pending[i].weight)
            RECORDING_ADD(image->run->recording, &pending[i]);
}

void heat_write(struct process_image *image)
{
    struct image_heat *heat = heat_of(image);
    if (!heat)
        return;
    const struct heat_setup *setup = image->run->heat;
    bool by_hardware = heat->slow_loads.count >= ENOUGH_SLOW_LOADS;
    struct heat_record record = { .process = image->record.id,
                                  .source = by_hardware                           ? HEAT_BY_HARDWARE
                                            : 2 * heat->timer_ticks > heat->ticks ? HEAT_BY_TIMER
                                                                                  : HEAT_BY_CLOCK,
                                  .cache = setup->cache,
                                  .cache_size = setup->cached_size,
                                  .line = setup->settings.cache.levels[0].line,
                                  .total = heat->total,
                                  .samples = heat->ticks + (by_hardware ? heat->slow_loads.count : 0),
                                  .unplaced = by_hardware ? 0 : heat->unplaced };
    if (heat->totals_row) {
        const struct exact_totals *totals =
            (const struct exact_totals *)ledger_view_row(&image->view, heat->totals_row);
        record.source = HEAT_BY_MODEL;
        record.samples = heat->samples.count;
        record.total = totals->counts[TOTAL_CYCLES];
        record.accesses = totals->counts[TOTAL_ACCESSES];
        record.first_misses = totals->counts[TOTAL_FIRST_MISSES];
        record.misses = totals->counts[TOTAL_MISSES];
        record.stalls = totals->counts[TOTAL_STALLS];
        record.code_stalls = totals->counts[TOTAL_CODE_STALLS];
        record.latency = memory_latency(&setup->settings.cache);
    }
    RECORDING_ADD(image->run->recording, &record);
    heat_objects_write(&heat->objects, image, record.total / NOTABLE_SHARE);
    SCOPED(drop_vector) struct samples merged = by_hardware ? with_slow_loads(heat) : (struct samples){ 0 };
    write_samples(image, by_hardware ? &merged : &heat->samples);
}

void heat_free(struct image_heat *heat)
{
    if (!heat)
        return;
    for (size_t i = 0; i < heat->neighbourhoods.capacity; i++)
        if (heat->neighbourhoods.entries[i].value)
            neighbourhood_free((struct neighbourhood *)(uintptr_t)heat->neighbourhoods.entries[i].value);
    map_clear(&heat->neighbourhoods);
    heat_objects_clear(&heat->objects);
    free(heat->samples.items);
    free(heat->slow_loads.items);
    free(heat);
}
