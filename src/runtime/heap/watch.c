#include "runtime/heap/watch.h"

#include "ledger/message.h"
#include "runtime/core/lock.h"
#include "runtime/gpu/vendor.h"
#include "runtime/heap/account.h"
#include "runtime/heap/trace.h"
#include "runtime/unwind/modules.h"

#include <string.h>

enum { TYPE_NAME_LIMIT = 1024 };

static void note_size(struct ledger_row *row, size_t size)
{
    /* Sizes that do not fit say little about a type. */
    uint32_t stored = (uint32_t)lesser(size + 1, UINT32_MAX);
    uint32_t least = row->least_size ? row->least_size : stored;
    if (stored != least && row->size_stride != 1)
        row->size_stride =
            (uint32_t)common_divisor(stored > least ? stored - least : least - stored, row->size_stride);
    row->least_size = (uint32_t)lesser(least, stored);
}

static uint64_t with_context(uint64_t slot, uint32_t context)
{
    return slot ^ (uint64_t)(slot_context(slot) ^ context) << SLOT_CONTEXT_SHIFT;
}

static void log_variant(const struct ledger_variant *variant, const char *type)
{
    if (vendor_owns_context(variant->base))
        vendor_claim_context(variant->context);
    size_t length = strnlen(type, TYPE_NAME_LIMIT);
    struct ledger_variant *record = journal_begin(sizeof *record + length + 1);
    if (!record)
        return;
    record->context = variant->context;
    record->base = variant->base;
    record->size_class = variant->size_class;
    record->module = variant->module;
    memcpy(record->type, type, length);
    journal_commit(record, RECORD_VARIANT);
}

static struct site site_of_size(struct lane *lane, struct site site, size_t size)
{
    uint32_t size_class = size > 1 ? 65 - (uint32_t)__builtin_clzl(size - 1) : 1;
    bool is_new;
    uint32_t context = site_side_row(lane, slot_context(site.label), SIDE_ROW_SIZE + size_class, &is_new);
    if (!context)
        return site;
    if (is_new)
        log_variant(&(struct ledger_variant){ .context = context,
                                              .base = slot_context(site.label),
                                              .size_class = size_class },
                    "");
    note_size(journal_row(context), size);
    return (struct site){ journal_row(context), with_context(site.label, context) };
}

struct site watch_allocation(struct lane *lane, struct site site, uintptr_t address, size_t size,
                             uint64_t *born)
{
    note_size(site.row, size);
    if (likely(!session_has(SESSION_DETAIL | SESSION_TRACE)) || !site.label)
        return site;
    uint64_t now = ledger_now();
    if (session_has(SESSION_DETAIL)) {
        site = site_of_size(lane, site, size);
        *born = now;
    }
    if (session_has(SESSION_TRACE) && !lane->paused)
        trace_event(lane, (struct ledger_event){ now, address, size, .context = slot_context(site.label) });
    return site;
}

static void trace_block(struct lane *lane, const struct block *block, bool is_free)
{
    uint64_t slot = *block->slot;
    if (session_has(SESSION_TRACE) && slot_lane(slot) != SLOT_UNCOUNTED_LANE &&
        slot_context(slot) >= journal.first_context)
        trace_event(lane, (struct ledger_event){ ledger_now(), block->start, block->size,
                                                 .context = slot_context(slot), .is_free = is_free });
}

uint64_t watch_release(struct lane *lane, const struct block *block, const uint64_t *born)
{
    trace_block(lane, block, true);
    return session_has(SESSION_DETAIL) ? *born : 0;
}

void watch_revive(struct lane *lane, const struct block *block)
{
    trace_block(lane, block, false);
}

static struct ledger_row *lifetime_row(struct lane *lane, uint32_t context, uint64_t age)
{
    uint32_t lifetime = 1;
    for (uint64_t bound = LEDGER_SHORTEST_LIFETIME; age >= bound && lifetime < LEDGER_LIFETIMES; bound *= 10)
        lifetime++;
    bool is_new;
    uint32_t row = site_side_row(lane, context, SIDE_ROW_LIFETIME + lifetime, &is_new);
    struct ledger_debit *record = row && is_new ? journal_begin(sizeof *record) : NULL;
    if (record) {
        record->row = row;
        record->context = context;
        record->lifetime = lifetime;
        journal_commit(record, RECORD_DEBIT);
    }
    return row ? journal_row(row) : NULL;
}

void watch_count_lifetime(struct lane *lane, const struct block *block, uint64_t born)
{
    struct ledger_row *row = lifetime_row(lane, slot_context(*block->slot), ledger_now() - born);
    if (!row)
        return;
    uint32_t epoch = (uint32_t)gate.peak_epoch;
    if (row->epoch != epoch)
        row->live_at_peak = 0;
    row->epoch = epoch;
    row->live_at_peak += born <= journal.header->peak_time ? (int64_t)block->size : 0;
    row->frees++;
    row->freed += block->size;
    row->temporary += block->start == lane->last_block && slot_lane(*block->slot) == lane->tag;
}

static uint32_t module_of(uintptr_t code)
{
    LOCK_TABLES;
    const struct module *module = module_at(arch_code_address(code));
    return module ? module->id : 0;
}

void watch_name_type(struct lane *lane, const struct block *block, const char *type, uintptr_t caller)
{
    uint64_t slot = *block->slot;
    struct ledger_row *old = account_row_for_free(lane, slot);
    bool is_new;
    unsigned use = SIDE_ROW_TYPE + (unsigned)(hash_of_text(0, type) % SIDE_ROW_TYPE);
    uint32_t context = old ? site_side_row(lane, slot_context(slot), use, &is_new) : 0;
    if (!context)
        return;
    if (is_new)
        log_variant(&(struct ledger_variant){ .context = context,
                                              .base = slot_context(slot),
                                              .module = module_of(caller) },
                    type);
    row_open_for_change(old);
    old->allocations--;
    old->allocated -= block->size;
    note_size(journal_row(context), block->size);
    row_count_allocation(journal_row(context), block->size);
    uint32_t tag = window_counts(slot) ? lane->tag : SLOT_UNCOUNTED_LANE;
    *block->slot = with_context(slot, context) ^ (uint64_t)(slot_lane(slot) ^ tag) << SLOT_LANE_SHIFT;
}
