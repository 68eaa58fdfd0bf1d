#include "runtime/modes/detail.h"

#include "ledger/message.h"
#include "runtime/heap/variants.h"

static bool admit(struct lane *lane, struct site *site, struct counted_block *block)
{
    if (site->label) {
        block->note = ledger_now();
        *site = variant_of_size(lane, *site, block->size);
    }
    return true;
}

static struct ledger_row *lifetime_row(struct lane *lane, uint32_t context, uint64_t age)
{
    uint32_t lifetime = 1;
    for (uint64_t bound = LEDGER_SHORTEST_LIFETIME; age >= bound && lifetime < LEDGER_LIFETIMES; bound *= 10)
        lifetime++;
    bool is_new;
    uint32_t row = site_side_row(lane, context, SIDE_ROW_LIFETIME + lifetime, &is_new);
    struct ledger_debit *record = row && is_new ? ledger_begin(sizeof *record) : NULL;
    if (record) {
        record->row = row;
        record->context = context;
        record->lifetime = lifetime;
        ledger_commit(record, RECORD_DEBIT);
    }
    return row ? ledger_row_at(row) : NULL;
}

static void count_lifetime(struct lane *lane, const struct counted_block *block,
                           const struct ledger_row *counted)
{
    uint64_t born = block->note;
    struct ledger_row *row =
        counted && born ? lifetime_row(lane, slot_context(block->slot), ledger_now() - born) : NULL;
    if (!row)
        return;
    uint32_t epoch = (uint32_t)gate.peak_epoch;
    if (row->epoch != epoch)
        row->live_at_peak = 0;
    row->epoch = epoch;
    row->live_at_peak += born <= ledger.header->peak_time ? (int64_t)block->size : 0;
    row->frees++;
    row->freed += block->size;
    row->temporary += block->address == lane->last_block && slot_lane(block->slot) == lane->tag;
}

const struct block_mode detail_mode = { .sees_all_allocations = true,
                                        .sees_all_frees = true,
                                        .keeps_notes = true,
                                        .admit = admit,
                                        .release = count_lifetime };
