#include "supervisor/image/figures.h"

#include "base/scoped.h"
#include "recording/writer.h"
#include "supervisor/image/timeline.h"

/* The part of a site's figures that several threads contribute to. */
struct holding {
    size_t site;
    int64_t bytes, blocks, bytes_at_peak;
};

struct holdings {
    VECTOR(struct holding) sites; /* Only those that hold anything, now or at the peak. */
    bool peak_is_now;
};

static void add_row(struct holding *holding, const struct ledger_row *row, uint64_t epoch)
{
    /* Unsigned, since a damaged row may hold anything. */
    uint64_t live = (uint64_t)ledger_row_live(row);
    holding->bytes = (int64_t)((uint64_t)holding->bytes + live);
    holding->blocks = (int64_t)((uint64_t)holding->blocks + row->allocations - row->frees);
    uint64_t at_peak = row->epoch == epoch ? (uint64_t)row->live_at_peak : live;
    holding->bytes_at_peak = (int64_t)((uint64_t)holding->bytes_at_peak + at_peak);
}

/* A process that was killed in mid-call, or is still running, can leave a figure a little below zero. */
static uint64_t at_least_zero(int64_t value)
{
    return value > 0 ? (uint64_t)value : 0;
}

static bool is_plausible(const struct ledger_row *row)
{
    return (row->allocations | row->frees | row->temporary) < (uint64_t)1 << 56 &&
           (row->allocated | row->freed) <= INT64_MAX;
}

static void write_site(struct image *image, const struct holding *holding, bool peak_is_now)
{
    const struct image_site *site = &image->sites.items[holding->site];
    struct ledger_row row = *ledger_view_row(&image->view, site->context);
    if (!row.allocations)
        return;
    struct process_record *process = &image->record;
    struct site_record record = { .process = process->id,
                                  .thread = site->thread,
                                  .stack = site->stack,
                                  .allocations = row.allocations,
                                  .allocated = row.allocated,
                                  .peak =
                                      at_least_zero(peak_is_now ? holding->bytes : holding->bytes_at_peak),
                                  .live = at_least_zero(holding->bytes),
                                  .live_blocks = at_least_zero(holding->blocks),
                                  .temporary = row.temporary };
    RECORDING_ADD(image->run->recording, &record);
    if (image->has_children && record.live_blocks)
        VECTOR_REACH(&image->balances, holding->site)->live =
            (struct amount){ record.live, record.live_blocks };
    if (!site->in_pool) {
        process->allocations += row.allocations;
        process->allocated += row.allocated;
        process->temporary += row.temporary;
    }
}

static int compare_debits(const void *left, const void *right)
{
    const struct image_debit *a = left;
    const struct image_debit *b = right;
    return (a->site > b->site) - (a->site < b->site);
}

/* There may be a million rows, so they are read once: most hold nothing, and can be written at once. */
static void write_idle_sites(struct image *image, struct holdings *holdings)
{
    uint64_t epoch = image->view.header->peak_epoch;
    if (image->debits.count)
        qsort(image->debits.items, image->debits.count, sizeof *image->debits.items, compare_debits);
    size_t debit = 0;
    for (size_t site = 0; site < image->sites.count; site++) {
        struct holding holding = { .site = site };
        const struct ledger_row *row = ledger_view_row(&image->view, image->sites.items[site].context);
        add_row(&holding, row, epoch);
        for (; debit < image->debits.count && image->debits.items[debit].site == site; debit++)
            add_row(&holding, ledger_view_row(&image->view, image->debits.items[debit].row), epoch);
        if (!is_plausible(row))
            image->view.damaged = true;
        else if (holding.bytes || holding.blocks || holding.bytes_at_peak)
            VECTOR_PUSH(&holdings->sites, holding);
        else
            write_site(image, &holding, false);
    }
}

static void total_holdings(struct image *image, struct holdings *holdings)
{
    struct process_record *process = &image->record;
    process->live = process->live_blocks = process->peak = 0;
    VECTOR_EACH (holding, &holdings->sites) {
        if (image->sites.items[holding->site].in_pool)
            continue;
        process->live += at_least_zero(holding->bytes);
        process->live_blocks += at_least_zero(holding->blocks);
        process->peak += at_least_zero(holding->bytes_at_peak);
    }
    const struct ledger_header *header = image->view.header;
    uint64_t peak_time = run_time(image->run, header->peak_time);
    process->peak_time = peak_time > process->started ? peak_time : process->started;
    /* The runtime would have noticed this peak only at the next free. */
    holdings->peak_is_now = process->live > process->peak;
    if (holdings->peak_is_now) {
        process->peak = process->live;
        process->peak_time = process->ended;
    }
    process->peak_error = header->peak_error;
    if (header->peak_resident > process->peak_resident)
        process->peak_resident = header->peak_resident;
}

void figures_write(struct image *image)
{
    struct process_record *process = &image->record;
    process->allocations = process->allocated = process->temporary = 0;
    SCOPED(drop_vector) struct holdings holdings = { 0 };
    write_idle_sites(image, &holdings);
    total_holdings(image, &holdings);
    struct heap_tally last = { 0 };
    VECTOR_EACH (holding, &holdings.sites) {
        write_site(image, holding, holdings.peak_is_now);
        heap_tally_add(&last, &image->sites.items[holding->site], at_least_zero(holding->bytes));
    }
    process->frees = at_least_zero((int64_t)(process->allocations - process->live_blocks));
    timeline_write(image->timeline, image, &last);
}
