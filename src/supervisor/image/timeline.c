#include "supervisor/image/timeline.h"

#include "base/map.h"
#include "ledger/message.h"
#include "recording/writer.h"
#include "supervisor/proc.h"

enum {
    SAMPLE_LIMIT = 512,
    LARGEST_STACKS = 16,
    FIRST_INTERVAL = 10 * 1000 * 1000,
    /* Reading the rows takes their cache lines from the program, so it gets a small share of the time. */
    IDLE_PER_SAMPLE = 100,
};

struct held {
    uint32_t stack;
    uint64_t bytes;
};

struct sample {
    uint64_t time, heap, resident;
    struct held largest[LARGEST_STACKS];
};

struct timeline {
    uint64_t interval;
    uint64_t due;
    bool was_slow;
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

struct tally {
    struct map positions;
    VECTOR(struct held) stacks;
    uint64_t heap;
};

/* Sums wrap, since the rows of threads that free others' blocks are negative. */
static void count_row(struct tally *tally, const struct image_site *site, const struct ledger_row *row)
{
    uint64_t live = (uint64_t)ledger_row_live(row);
    if (!live)
        return;
    uint64_t *position = map_slot(&tally->positions, site->stack);
    if (!*position) {
        VECTOR_PUSH(&tally->stacks, (struct held){ .stack = site->stack });
        *position = tally->stacks.count;
    }
    tally->stacks.items[*position - 1].bytes += live;
    tally->heap += site->in_pool ? 0 : live;
}

static struct sample measure(const struct image *image, uint64_t time, uint64_t resident)
{
    struct tally tally = { 0 };
    VECTOR_EACH (site, &image->sites)
        count_row(&tally, site, ledger_view_row(&image->view, site->context));
    VECTOR_EACH (debit, &image->debits)
        count_row(&tally, &image->sites.items[debit->site], ledger_view_row(&image->view, debit->row));
    struct sample sample = { .time = time,
                             .heap = tally.heap <= INT64_MAX ? tally.heap : 0,
                             .resident = resident };
    VECTOR_EACH (held, &tally.stacks)
        if (held->bytes <= INT64_MAX)
            offer(&sample, *held);
    map_clear(&tally.positions);
    free(tally.stacks.items);
    return sample;
}

static void halve(struct timeline *timeline)
{
    size_t kept = 0;
    for (size_t i = (timeline->samples.count + 1) % 2; i < timeline->samples.count; i += 2)
        timeline->samples.items[kept++] = timeline->samples.items[i];
    timeline->samples.count = kept;
    timeline->interval *= 2;
}

void timeline_sample(struct timeline *timeline, struct image *image, uint64_t now)
{
    uint64_t resident = now >= timeline->due ? proc_resident(image->record.pid) : 0;
    if (!resident)
        return;
    if (resident > image->record.peak_resident)
        image->record.peak_resident = resident;
    uint64_t begun = ledger_clock(CLOCK_THREAD_CPUTIME_ID);
    struct sample sample = measure(image, now, resident);
    uint64_t cost = ledger_clock(CLOCK_THREAD_CPUTIME_ID) - begun;
    VECTOR_PUSH(&timeline->samples, sample);
    /* One slow sample may be chance, so two in a row are needed. */
    bool is_slow = cost * IDLE_PER_SAMPLE > timeline->interval;
    if (timeline->samples.count == SAMPLE_LIMIT - 1 || (is_slow && timeline->was_slow))
        halve(timeline);
    timeline->was_slow = is_slow;
    timeline->due += timeline->interval;
    if (timeline->due < now + timeline->interval / 2)
        timeline->due = now + timeline->interval;
}

static void write_sample(const struct sample *sample, const struct image *image)
{
    struct recording *recording = image->run->recording;
    uint32_t process = image->record.id;
    recording_add_sample(recording,
                         &(struct sample_record){ process, sample->time, sample->heap, sample->resident });
    for (const struct held *held = sample->largest; held < sample->largest + LARGEST_STACKS && held->bytes;
         held++)
        recording_add_sample_site(
            recording, &(struct sample_site_record){ process, held->stack, sample->time, held->bytes });
}

void timeline_write(struct timeline *timeline, struct image *image)
{
    uint64_t resident = 0;
    VECTOR_EACH (sample, &timeline->samples) {
        if (sample->time < image->record.ended)
            write_sample(sample, image);
        resident = sample->resident;
    }
    uint64_t final_resident = image->view.header->final_resident;
    struct sample last = measure(image, image->record.ended, final_resident ? final_resident : resident);
    write_sample(&last, image);
}
