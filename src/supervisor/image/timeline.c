#include "supervisor/image/timeline.h"

#include "ledger/functions.h"
#include "ledger/message.h"
#include "recording/writer.h"
#include "supervisor/image/gpu.h"
#include "supervisor/proc.h"

enum {
    SAMPLE_LIMIT = 512,
    LARGEST_STACKS = 16,
    FIRST_INTERVAL = 10 * 1000 * 1000,
    /* Reading the rows takes their cache lines from the program, so it gets a small share of the time. The
     * samples in between have the runtime's rough total, and no stacks. */
    IDLE_PER_SAMPLE = 100,
    FEW_ROWS = 2000,
};

struct sample {
    uint64_t time, heap, resident, device;
    struct held largest[LARGEST_STACKS];
};

struct timeline {
    uint64_t interval;
    uint64_t due;
    uint64_t rows_due;
    /* The runtime's total leaves out the blocks that are not counted. */
    uint64_t uncounted;
    size_t periods;
    VECTOR(struct sample) samples;
};

struct timeline *timeline_new(uint64_t started)
{
    struct timeline *timeline = xcalloc(1, sizeof *timeline);
    timeline->interval = FIRST_INTERVAL;
    timeline->due = started + FIRST_INTERVAL;
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    if (timeline)
        free(timeline->samples.items);
    free(timeline);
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

void heap_tally_add(struct heap_tally *tally, const struct image_site *site, uint64_t bytes)
{
    if (!bytes)
        return;
    tally->heap += site->in_pool ? 0 : bytes;
    tally->device += ledger_function_is_gpu(site->function) ? bytes : 0;
    if (site->is_vendors)
        return;
    uint64_t *position = map_slot(&tally->positions, site->stack);
    if (!*position) {
        VECTOR_PUSH(&tally->stacks, (struct held){ .stack = site->stack });
        *position = tally->stacks.count;
    }
    tally->stacks.items[*position - 1].bytes += bytes;
}

static uint64_t unless_negative(uint64_t sum)
{
    return sum <= INT64_MAX ? sum : 0;
}

/* Frees the tally. */
static void fill_sample(struct sample *sample, struct heap_tally *tally)
{
    sample->heap = unless_negative(tally->heap);
    sample->device = unless_negative(tally->device);
    VECTOR_EACH (held, &tally->stacks)
        offer(sample, (struct held){ held->stack, unless_negative(held->bytes) });
    map_clear(&tally->positions);
    free(tally->stacks.items);
}

static void read_rows(struct sample *sample, const struct process_image *image)
{
    struct heap_tally tally = { 0 };
    VECTOR_EACH (site, &image->sites)
        heap_tally_add(&tally, site, (uint64_t)ledger_row_live(ledger_view_row(&image->view, site->context)));
    VECTOR_EACH (debit, &image->debits)
        if (!debit->lifetime)
            heap_tally_add(&tally, &image->sites.items[debit->site],
                           (uint64_t)ledger_row_live(ledger_view_row(&image->view, debit->row)));
    fill_sample(sample, &tally);
}

/* Of each pair the later one stays, unless only the earlier one has stacks. */
static void halve(struct timeline *timeline)
{
    struct sample *samples = timeline->samples.items;
    timeline->samples.count /= 2;
    for (size_t i = 0; i < timeline->samples.count; i++)
        samples[i] =
            samples[2 * i + (samples[2 * i + 1].largest[0].bytes || !samples[2 * i].largest[0].bytes)];
    timeline->interval *= 2;
}

void timeline_sample(struct timeline *timeline, struct process_image *image, uint64_t now)
{
    uint64_t resident = now >= timeline->due ? proc_resident(image->record.pid) : 0;
    if (!resident)
        return;
    if (resident > image->record.peak_resident)
        image->record.peak_resident = resident;
    struct sample sample = { .time = now,
                             .heap = unless_negative((uint64_t)image->view.header->rough_heap +
                                                     timeline->uncounted),
                             .resident = resident,
                             .device = unless_negative(gpu_live_bytes(image)) };
    if (image->sites.count + image->debits.count <= FEW_ROWS || now >= timeline->rows_due ||
        (timeline->periods != image->periods.count && image->resets)) {
        uint64_t begun = ledger_clock(CLOCK_THREAD_CPUTIME_ID);
        read_rows(&sample, image);
        timeline->periods = image->periods.count;
        timeline->uncounted = timeline->periods ? sample.heap - (uint64_t)image->view.header->rough_heap : 0;
        timeline->rows_due = now + (ledger_clock(CLOCK_THREAD_CPUTIME_ID) - begun) * IDLE_PER_SAMPLE;
    }
    VECTOR_PUSH(&timeline->samples, sample);
    if (timeline->samples.count == SAMPLE_LIMIT)
        halve(timeline);
    timeline->due += timeline->interval;
    if (timeline->due < now + timeline->interval / 2)
        timeline->due = now + timeline->interval;
}

static void write_sample(const struct sample *sample, const struct process_image *image)
{
    struct recording *recording = image->run->recording;
    uint32_t process = image->record.id;
    RECORDING_ADD(recording, &(struct sample_record){ process, sample->time, sample->heap, sample->resident,
                                                      sample->device });
    for (const struct held *held = sample->largest; held < sample->largest + LARGEST_STACKS && held->bytes;
         held++)
        RECORDING_ADD(recording,
                      &(struct sample_site_record){ process, held->stack, sample->time, held->bytes });
}

void timeline_write(struct timeline *timeline, struct process_image *image, struct heap_tally *last)
{
    uint64_t resident = 0;
    VECTOR_EACH (sample, &timeline->samples) {
        if (sample->time < image->record.ended)
            write_sample(sample, image);
        resident = sample->resident;
    }
    uint64_t final_resident = image->view.header->final_resident;
    struct sample sample = { .time = image->record.ended,
                             .resident = final_resident ? final_resident : resident };
    fill_sample(&sample, last);
    write_sample(&sample, image);
}
