#include "supervisor/image/figures.h"

#include "base/scoped.h"
#include "recording/writer.h"
#include "supervisor/image/periods.h"
#include "supervisor/image/site_traits.h"
#include "supervisor/image/timeline.h"

/* The part of a site's figures that several threads contribute to. */
struct holding {
    size_t site;
    size_t first_debit, debits_end;
    uint64_t allocations, allocated;
    int64_t bytes, blocks, bytes_at_peak;
};

struct holdings {
    VECTOR(struct holding) sites; /* Only those that hold anything, now or at the peak. */
    bool peak_is_now;
};

static void add_row(struct holding *holding, const struct ledger_row *row, uint32_t epoch)
{
    /* Naming a type takes an allocation back, which may leave a debit row below zero. */
    holding->allocations += row->allocations;
    holding->allocated += row->allocated;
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

static uint64_t take_part(uint64_t *whole, uint64_t part)
{
    part = part < *whole ? part : *whole;
    *whole -= part;
    return part;
}

/* Leaves in `rest` the blocks that were never freed. */
static void write_lifetimes(struct process_image *image, const struct holding *holding, bool peak_is_now,
                            struct site_record *rest)
{
    struct ledger_row sums[LEDGER_LIFETIMES + 1] = { 0 };
    for (size_t i = holding->first_debit; i < holding->debits_end; i++) {
        const struct image_debit *debit = &image->debits.items[i];
        const struct ledger_row *row = ledger_view_row(&image->view, debit->row);
        struct ledger_row *sum = &sums[debit->lifetime];
        sum->frees += row->frees;
        sum->freed += row->freed;
        sum->temporary += row->temporary;
        if (row->epoch == (uint32_t)image->view.header->peak_epoch && !peak_is_now)
            sum->allocated += (uint64_t)row->live_at_peak;
    }
    uint64_t bound = LEDGER_SHORTEST_LIFETIME;
    for (const struct ledger_row *sum = sums + 1; sum < sums + COUNT_OF(sums); sum++, bound *= 10) {
        struct site_record part = *rest;
        part.lifetime = bound;
        part.live = part.live_blocks = 0;
        part.allocations = take_part(&rest->allocations, sum->frees);
        part.allocated = take_part(&rest->allocated, sum->freed);
        part.temporary = take_part(&rest->temporary, sum->temporary);
        part.peak = take_part(&rest->peak, sum->allocated);
        if (part.allocations)
            RECORDING_ADD(image->run->recording, &part);
    }
}

static bool is_counted(const struct process_image *image, const struct image_site *site)
{
    return periods_state(image, site->period) == PHASE_COUNTED;
}

static void write_site(struct process_image *image, const struct holding *holding, bool peak_is_now)
{
    struct image_site *site = &image->sites.items[holding->site];
    bool counted = is_counted(image, site);
    if (!(counted && (holding->allocations || holding->bytes_at_peak > 0)) && holding->blocks <= 0)
        return;
    struct site_record record = site_traits(image, site);
    site->last_type = record.type;
    record.live = at_least_zero(holding->bytes);
    record.live_blocks = at_least_zero(holding->blocks);
    if (counted) {
        record.allocations = at_least_zero((int64_t)holding->allocations);
        record.allocated = at_least_zero((int64_t)holding->allocated);
        record.temporary = ledger_view_row(&image->view, site->context)->temporary;
        record.peak = at_least_zero(peak_is_now ? holding->bytes : holding->bytes_at_peak);
    }
    if (image->has_children && record.live_blocks)
        VECTOR_REACH(&image->balances, holding->site)->live =
            (struct site_amount){ record.live, record.live_blocks };
    struct process_record *process = &image->record;
    if (counted && !site->in_pool) {
        process->allocations += record.allocations;
        process->frees += at_least_zero((int64_t)(record.allocations - record.live_blocks));
        process->allocated += record.allocated;
        process->temporary += record.temporary;
    }
    if (counted && process->detailed)
        write_lifetimes(image, holding, peak_is_now, &record);
    if (record.allocations || record.live_blocks || record.peak)
        RECORDING_ADD(image->run->recording, &record);
}

static int compare_debits(const void *left, const void *right)
{
    const struct image_debit *a = left;
    const struct image_debit *b = right;
    return (a->site > b->site) - (a->site < b->site);
}

/* There may be a million rows, so they are read once: most hold nothing, and can be written at once. */
static void write_idle_sites(struct process_image *image, struct holdings *holdings)
{
    uint32_t epoch = (uint32_t)image->view.header->peak_epoch;
    if (image->debits.count)
        qsort(image->debits.items, image->debits.count, sizeof *image->debits.items, compare_debits);
    size_t debit = 0;
    for (size_t site = 0; site < image->sites.count; site++) {
        struct holding holding = { .site = site, .first_debit = debit };
        const struct ledger_row *row = ledger_view_row(&image->view, image->sites.items[site].context);
        add_row(&holding, row, epoch);
        for (; debit < image->debits.count && image->debits.items[debit].site == site; debit++)
            if (!image->debits.items[debit].lifetime)
                add_row(&holding, ledger_view_row(&image->view, image->debits.items[debit].row), epoch);
        holding.debits_end = debit;
        if (!is_plausible(row))
            image->view.damaged = true;
        else if (holding.bytes || holding.blocks || holding.bytes_at_peak)
            VECTOR_PUSH(&holdings->sites, holding);
        else
            write_site(image, &holding, false);
    }
}

static bool adds_to_peak(const struct process_image *image, const struct holding *holding)
{
    const struct image_site *site = &image->sites.items[holding->site];
    return !site->in_pool && is_counted(image, site);
}

/* Busy threads change their rows while an epoch starts, so the rows may not add up to the peak that the
 * runtime saw. They then only say in what proportions the sites held it. */
static void fit_to_peak(struct process_image *image, struct holdings *holdings, uint64_t peak)
{
    uint64_t unfitted = image->record.peak;
    uint64_t unshared = peak;
    VECTOR_EACH (holding, &holdings->sites) {
        if (!adds_to_peak(image, holding) || holding->bytes_at_peak <= 0 || !unfitted)
            continue;
        uint64_t part = (uint64_t)((unsigned __int128)unshared * (uint64_t)holding->bytes_at_peak / unfitted);
        unfitted -= (uint64_t)holding->bytes_at_peak;
        unshared -= part;
        holding->bytes_at_peak = (int64_t)part;
    }
    image->record.peak = peak;
}

static void total_holdings(struct process_image *image, struct holdings *holdings)
{
    struct process_record *process = &image->record;
    process->live = process->live_blocks = process->peak = 0;
    uint64_t counted_live = 0;
    VECTOR_EACH (holding, &holdings->sites) {
        if (image->sites.items[holding->site].in_pool)
            continue;
        process->live += at_least_zero(holding->bytes);
        process->live_blocks += at_least_zero(holding->blocks);
        if (!is_counted(image, &image->sites.items[holding->site]))
            continue;
        counted_live += at_least_zero(holding->bytes);
        process->peak += at_least_zero(holding->bytes_at_peak);
    }
    const struct ledger_header *header = image->view.header;
    if (header->peak_error && header->peak > 0 && counted_live <= (uint64_t)header->peak)
        fit_to_peak(image, holdings, (uint64_t)header->peak);
    uint64_t peak_time = run_time(image->run, header->peak_time);
    process->peak_time = peak_time > process->started ? peak_time : process->started;
    /* The runtime would have noticed this peak only at the next free. */
    holdings->peak_is_now = counted_live > process->peak;
    if (holdings->peak_is_now) {
        process->peak = counted_live;
        process->peak_time = process->ended;
    }
    process->peak_error = header->peak_error;
    if (header->peak_resident > process->peak_resident)
        process->peak_resident = header->peak_resident;
}

void figures_write(struct process_image *image)
{
    struct process_record *process = &image->record;
    process->allocations = process->frees = process->allocated = process->temporary = 0;
    SCOPED(drop_vector) struct holdings holdings = { 0 };
    write_idle_sites(image, &holdings);
    total_holdings(image, &holdings);
    SCOPED(drop_vector) struct site_levels peak = { 0 };
    SCOPED(drop_vector) struct site_levels last = { 0 };
    /* With periods, the peak is only that of the blocks that count. */
    bool has_peak = !holdings.peak_is_now && !image->periods.count;
    VECTOR_EACH (holding, &holdings.sites) {
        write_site(image, holding, holdings.peak_is_now);
        uint32_t site = (uint32_t)holding->site;
        uint64_t live = at_least_zero(holding->bytes);
        uint64_t blocks = at_least_zero(holding->blocks);
        if (has_peak && holding->bytes_at_peak > 0)
            VECTOR_PUSH(&peak, (struct site_level){ .site = site, .live = (uint64_t)holding->bytes_at_peak });
        if (live)
            VECTOR_PUSH(&last, (struct site_level){ site, live, blocks, holding->allocated - live,
                                                    holding->allocations - blocks });
    }
    timeline_write(image->timeline, image, &peak, &last);
}
