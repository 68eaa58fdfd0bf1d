#include "supervisor/image/figures.h"

#include "base/scoped.h"
#include "recording/writer.h"

/* The part of a site's figures that several threads contribute to. */
struct holding {
    int64_t bytes, blocks, bytes_at_peak;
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

static struct holding *gather_holdings(const struct image *image)
{
    struct holding *holdings = xcalloc(image->sites.count, sizeof *holdings);
    uint64_t epoch = image->view.header->peak_epoch;
    for (size_t i = 0; i < image->sites.count; i++)
        add_row(&holdings[i], ledger_view_row(&image->view, image->sites.items[i].context), epoch);
    VECTOR_EACH (debit, &image->debits)
        add_row(&holdings[debit->site], ledger_view_row(&image->view, debit->row), epoch);
    return holdings;
}

/* Returns whether the heap is at its peak now, which the runtime would have noticed only at the next free. */
static bool total_holdings(struct image *image, const struct holding *holdings)
{
    struct process_record *process = &image->record;
    process->live = process->live_blocks = process->peak = 0;
    for (size_t i = 0; i < image->sites.count; i++) {
        if (image->sites.items[i].in_pool)
            continue;
        process->live += at_least_zero(holdings[i].bytes);
        process->live_blocks += at_least_zero(holdings[i].blocks);
        process->peak += at_least_zero(holdings[i].bytes_at_peak);
    }
    const struct ledger_header *header = image->view.header;
    bool peak_is_now = process->live > process->peak;
    if (peak_is_now)
        process->peak = process->live;
    uint64_t peak_time = run_time(image->run, header->peak_time);
    process->peak_time = peak_is_now                    ? process->ended
                         : peak_time > process->started ? peak_time
                                                        : process->started;
    process->peak_error = header->peak_error;
    if (header->peak_resident > process->peak_resident)
        process->peak_resident = header->peak_resident;
    return peak_is_now;
}

static bool is_plausible(const struct ledger_row *row)
{
    return (row->allocations | row->frees | row->temporary) < (uint64_t)1 << 56 &&
           row->allocated <= INT64_MAX && row->freed <= INT64_MAX;
}

void figures_write(struct image *image)
{
    SCOPED(drop_memory) struct holding *holdings = gather_holdings(image);
    for (size_t i = 0; i < image->sites.count; i++) {
        if (!is_plausible(ledger_view_row(&image->view, image->sites.items[i].context))) {
            image->view.damaged = true;
            holdings[i] = (struct holding){ 0 };
        }
    }
    bool peak_is_now = total_holdings(image, holdings);
    struct process_record *process = &image->record;
    process->allocations = process->allocated = process->temporary = 0;
    for (size_t i = 0; i < image->sites.count; i++) {
        const struct image_site *site = &image->sites.items[i];
        struct ledger_row row = *ledger_view_row(&image->view, site->context);
        if (!row.allocations || !is_plausible(&row))
            continue;
        struct site_record record = {
            .process = process->id,
            .thread = site->thread,
            .stack = site->stack,
            .allocations = row.allocations,
            .allocated = row.allocated,
            .peak = at_least_zero(peak_is_now ? holdings[i].bytes : holdings[i].bytes_at_peak),
            .live = at_least_zero(holdings[i].bytes),
            .live_blocks = at_least_zero(holdings[i].blocks),
            .temporary = row.temporary,
        };
        recording_add_site(image->run->recording, &record);
        if (image->has_children)
            VECTOR_REACH(&image->balances, i)->live = (struct amount){ record.live, record.live_blocks };
        if (!site->in_pool) {
            process->allocations += row.allocations;
            process->allocated += row.allocated;
            process->temporary += row.temporary;
        }
    }
    process->frees = at_least_zero((int64_t)(process->allocations - process->live_blocks));
}
