#include "supervisor/image/timeline.h"

#include "base/scoped.h"
#include "ledger/functions.h"
#include "ledger/message.h"
#include "recording/writer.h"
#include "supervisor/image/gauge.h"
#include "supervisor/image/gpu.h"

enum {
    SAMPLE_LIMIT = 510, /* The peak and the end are added. */
    /* With thousands of busy lines, the samples are halved sooner, but not to fewer than this. */
    FEWEST_SAMPLES = 64,
    POINT_LIMIT = 64 * 1024,
    LARGEST_STACKS = 16,
    FIRST_INTERVAL = 10 * 1000 * 1000,
    /* Reading the rows takes their cache lines from the program, so it gets a small share of the time. The
     * samples in between have the runtime's rough total, and no stacks. */
    IDLE_PER_SAMPLE = 100,
    FEW_ROWS = 2000,
};

struct held {
    uint32_t stack;
    uint64_t bytes;
};

struct sample {
    uint64_t time, heap, highest, resident, device;
    bool has_rows;
    struct held largest[LARGEST_STACKS];
};

struct timeline {
    struct gauge *gauge;
    uint64_t interval;
    uint64_t due;
    uint64_t rows_due;
    /* The runtime's total leaves out the blocks that are not counted. */
    uint64_t uncounted;
    uint64_t highest; /* Since the last sample, as far as it has been read. */
    size_t periods;
    VECTOR(struct sample) samples;
    struct line_series *lines;
};

struct timeline *timeline_new(uint64_t started, struct gauge *gauge)
{
    struct timeline *timeline = xmalloc(sizeof *timeline);
    *timeline = (struct timeline){ .gauge = gauge,
                                   .interval = FIRST_INTERVAL,
                                   .due = started + FIRST_INTERVAL,
                                   .lines = line_series_new() };
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    gauge_close(timeline->gauge);
    line_series_free(timeline->lines);
    free(timeline->samples.items);
    free(timeline);
}

static uint64_t unless_negative(uint64_t sum)
{
    return sum <= INT64_MAX ? sum : 0;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void offer(struct sample *sample, struct held held)
{
    size_t rank = LARGEST_STACKS;
    for (; rank && sample->largest[rank - 1].bytes < held.bytes; rank--)
        if (rank < LARGEST_STACKS)
            sample->largest[rank] = sample->largest[rank - 1];
    if (rank < LARGEST_STACKS)
        sample->largest[rank] = held;
}

static void fill_sample(struct sample *sample, const struct process_image *image,
                        const struct site_levels *levels)
{
    SCOPED(map_clear) struct map by_stack = { 0 };
    uint64_t heap = 0;
    uint64_t device = 0;
    VECTOR_EACH (level, levels) {
        const struct image_site *site = &image->sites.items[level->site];
        heap += site->in_pool ? 0 : level->live;
        device += ledger_function_is_gpu(site->function) ? level->live : 0;
        if (!site->is_vendors)
            *map_slot(&by_stack, site->stack) += level->live;
    }
    for (size_t i = 0; i < by_stack.capacity; i++)
        offer(sample,
              (struct held){ (uint32_t)by_stack.entries[i].key, unless_negative(by_stack.entries[i].value) });
    sample->heap = unless_negative(heap);
    sample->device = unless_negative(device);
    sample->has_rows = true;
}

/* A thread that frees another's blocks counts that in a row of its own, which is below zero. */
struct site_levels site_levels_read(const struct process_image *image)
{
    struct site_levels levels = { 0 };
    SCOPED(map_clear) struct map numbers = { 0 };
    for (uint32_t site = 0; site < image->sites.count; site++) {
        const struct ledger_row *row = ledger_view_row(&image->view, image->sites.items[site].context);
        uint64_t live = (uint64_t)ledger_row_live(row);
        if (!image->sites.items[site].in_pool) {
            levels.allocations += row->allocations;
            levels.allocated += row->allocated;
        }
        if (!live)
            continue;
        VECTOR_PUSH(&levels,
                    (struct site_level){ site, live, row->allocations - row->frees, row->freed, row->frees });
        if (image->debits.count)
            *map_slot(&numbers, site) = levels.count;
    }
    VECTOR_EACH (debit, &image->debits) {
        uint64_t number = debit->lifetime ? 0 : map_get(&numbers, debit->site);
        if (!number)
            continue;
        const struct ledger_row *row = ledger_view_row(&image->view, debit->row);
        struct site_level *level = VECTOR_REACH(&levels, number - 1);
        level->live += (uint64_t)ledger_row_live(row);
        level->live_blocks += row->allocations - row->frees;
        level->freed += row->freed;
        level->frees += row->frees;
    }
    size_t kept = 0;
    VECTOR_EACH (level, &levels)
        if (unless_negative(level->live))
            levels.items[kept++] = *level;
    levels.count = kept;
    return levels;
}

static void thin_lines(struct timeline *timeline)
{
    SCOPED(drop_vector) VECTOR(uint64_t) times = { 0 };
    VECTOR_EACH (sample, &timeline->samples)
        VECTOR_PUSH(&times, sample->time);
    line_series_thin(timeline->lines, times.items, times.count);
}

/* Of each pair the later one stays, unless only the earlier one has stacks. */
static void halve(struct timeline *timeline)
{
    struct sample *samples = timeline->samples.items;
    size_t kept = 0;
    for (size_t i = 0; i < timeline->samples.count; i += 2) {
        size_t chosen = i + (samples[i + 1].has_rows || !samples[i].has_rows);
        uint64_t after = chosen == i ? samples[i + 1].highest : 0;
        samples[chosen].highest =
            larger(larger(samples[i].highest, samples[chosen].highest), timeline->highest);
        samples[kept++] = samples[chosen];
        timeline->highest = after;
    }
    timeline->samples.count = kept;
    timeline->interval *= 2;
    thin_lines(timeline);
}

static void add_sample(struct timeline *timeline, struct sample sample)
{
    sample.highest = larger(timeline->highest, sample.heap);
    timeline->highest = 0;
    VECTOR_PUSH(&timeline->samples, sample);
    size_t count = timeline->samples.count;
    if (count == SAMPLE_LIMIT ||
        (count % 2 == 0 && count / 2 >= FEWEST_SAMPLES && line_series_size(timeline->lines) > POINT_LIMIT))
        halve(timeline);
    timeline->due += timeline->interval;
    if (timeline->due < sample.time + timeline->interval / 2)
        timeline->due = sample.time + timeline->interval;
}

static void read_rows(struct timeline *timeline, struct process_image *image, struct sample *sample)
{
    uint64_t begun = ledger_clock(CLOCK_THREAD_CPUTIME_ID);
    SCOPED(drop_vector) struct site_levels levels = site_levels_read(image);
    fill_sample(sample, image, &levels);
    timeline->periods = image->periods.count;
    timeline->uncounted = timeline->periods ? sample->heap - (uint64_t)image->view.header->rough_heap : 0;
    timeline->rows_due = sample->time + (ledger_clock(CLOCK_THREAD_CPUTIME_ID) - begun) * IDLE_PER_SAMPLE;
    /* Outside the share, since the slow part, finding a site's line, is done only once. */
    line_series_add(timeline->lines, image, sample->time, levels.items, levels.count);
}

static uint64_t whole_heap(const struct timeline *timeline, int64_t counted)
{
    return unless_negative((uint64_t)counted + timeline->uncounted);
}

/* Only a reading that is `afresh` is of this moment, so that the rows belong to it. */
static void take_readings(struct timeline *timeline, struct process_image *image, bool afresh)
{
    SCOPED(drop_vector) struct readings readings = gauge_take(timeline->gauge, afresh);
    VECTOR_EACH (reading, &readings) {
        timeline->highest = larger(timeline->highest, whole_heap(timeline, reading->highest));
        image->record.peak_resident = larger(image->record.peak_resident, reading->resident);
        struct sample sample = { .time = run_time(image->run, reading->moment),
                                 .heap = whole_heap(timeline, reading->heap),
                                 .resident = reading->resident,
                                 .device = unless_negative(gpu_live_bytes(image)) };
        uint64_t ended = image->view.header->ended;
        if (sample.time < timeline->due || (ended && reading->moment > ended))
            continue;
        if (afresh && reading == &readings.items[readings.count - 1] &&
            (image->sites.count + image->debits.count <= FEW_ROWS || sample.time >= timeline->rows_due ||
             (timeline->periods != image->periods.count && image->resets)))
            read_rows(timeline, image, &sample);
        add_sample(timeline, sample);
    }
}

void timeline_sample(struct timeline *timeline, struct process_image *image, uint64_t now)
{
    take_readings(timeline, image, false);
    if (now >= timeline->due)
        take_readings(timeline, image, true);
}

static void write_sample(const struct sample *sample, const struct process_image *image)
{
    struct recording *recording = image->run->recording;
    uint32_t process = image->record.id;
    uint64_t exit_began = image->view.header->exit_began;
    bool exiting = exit_began && sample->time > run_time(image->run, exit_began);
    RECORDING_ADD(recording,
                  &(struct sample_record){ process, sample->time, sample->heap, sample->resident,
                                           sample->device, larger(sample->highest, sample->heap), exiting });
    for (const struct held *held = sample->largest; held < sample->largest + LARGEST_STACKS && held->bytes;
         held++)
        RECORDING_ADD(recording,
                      &(struct sample_site_record){ process, held->stack, sample->time, held->bytes });
}

/* Nobody read the resident and device memory at the peak, so they are those of the sample that follows. */
static void write_peak(const struct process_image *image, const struct site_levels *levels,
                       const struct sample *next)
{
    struct sample peak = { .time = image->record.peak_time, .resident = next->resident };
    fill_sample(&peak, image, levels);
    peak.device = next->device;
    write_sample(&peak, image);
}

void timeline_write(struct timeline *timeline, struct process_image *image, const struct site_levels *peak,
                    const struct site_levels *last)
{
    take_readings(timeline, image, false);
    const struct ledger_header *header = image->view.header;
    struct sample end = { .time = image->record.ended,
                          .highest = larger(timeline->highest, whole_heap(timeline, header->highest)) };
    fill_sample(&end, image, last);
    SCOPED(drop_vector) VECTOR(struct sample) samples = { 0 };
    VECTOR_EACH (sample, &timeline->samples) {
        end.resident = sample->resident;
        if (sample->time < end.time)
            VECTOR_PUSH(&samples, *sample);
        else
            end.highest = larger(end.highest, sample->highest);
    }
    end.resident = header->final_resident ? header->final_resident : end.resident;
    VECTOR_PUSH(&samples, end);
    bool peak_is_due = peak->count;
    VECTOR_EACH (sample, &samples) {
        if (peak_is_due && image->record.peak_time < sample->time) {
            write_peak(image, peak, sample);
            peak_is_due = false;
        }
        write_sample(sample, image);
    }
    line_series_add(timeline->lines, image, end.time, last->items, last->count);
    line_series_write(timeline->lines, image);
}
