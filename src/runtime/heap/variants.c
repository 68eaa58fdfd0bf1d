#include "runtime/heap/variants.h"

#include "runtime/core/lock.h"
#include "runtime/heap/account.h"
#include "runtime/loader/modules.h"

#include <string.h>

enum { TYPE_NAME_LIMIT = 1024 };

void variant_note_size(struct ledger_row *row, size_t size)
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
    if (site_judge)
        site_judge->derive(variant->base, variant->context);
    if (site_interpreter)
        site_interpreter->derive(variant->base, variant->context);
    size_t length = strnlen(type, TYPE_NAME_LIMIT);
    struct ledger_variant *record = ledger_begin(sizeof *record + length + 1);
    if (!record)
        return;
    record->context = variant->context;
    record->base = variant->base;
    record->size_class = variant->size_class;
    record->module = variant->module;
    record->is_object = variant->is_object;
    memcpy(record->type, type, length);
    ledger_commit(record, RECORD_VARIANT);
}

struct site variant_of_size(struct lane *lane, struct site site, size_t size)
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
    variant_note_size(ledger_row_at(context), size);
    return (struct site){ ledger_row_at(context), with_context(site.label, context) };
}

static uint32_t module_of(uintptr_t code)
{
    LOCK_TABLES;
    const struct module *module = module_at(arch_code_address(code));
    return module ? module->id : 0;
}

void variant_move(struct lane *lane, const struct block *block, uint32_t context, bool was_at_peak)
{
    uint64_t slot = *block->slot;
    struct ledger_row *old = account_row_for_free(lane, slot);
    struct ledger_row *row = ledger_row_at(context);
    row_open_for_change(old);
    old->allocations--;
    old->allocated -= block->size;
    if (row->allocations < SIZES_SAMPLED)
        variant_note_size(row, block->size);
    row_count_allocation(row, block->size);
    if (unlikely(was_at_peak) && old->live_at_peak >= (int64_t)block->size) {
        old->live_at_peak -= (int64_t)block->size;
        row->live_at_peak += (int64_t)block->size;
    }
    uint32_t tag = window_counts(slot) ? lane->tag : SLOT_UNCOUNTED_LANE;
    *block->slot = with_context(slot, context) ^ (uint64_t)(slot_lane(slot) ^ tag) << SLOT_LANE_SHIFT;
}

static uint32_t row_of_type(struct lane *lane, uint32_t base, uint64_t hash, bool *is_new)
{
    return site_side_row(lane, base, SIDE_ROW_TYPE + (unsigned)(hash % SIDE_ROW_TYPE), is_new);
}

void variant_name_type(struct lane *lane, const struct block *block, const char *type, uintptr_t caller)
{
    uint32_t base = slot_context(*block->slot);
    bool is_new;
    uint32_t context = account_row_for_free(lane, *block->slot)
                           ? row_of_type(lane, base, hash_of_text(0, type), &is_new)
                           : 0;
    if (!context)
        return;
    if (is_new)
        log_variant(&(struct ledger_variant){ .context = context, .base = base, .module = module_of(caller) },
                    type);
    variant_move(lane, block, context, false);
}

uint32_t variant_of_object(struct lane *lane, uint32_t base, uint32_t hash, const char *type, bool *is_new)
{
    uint32_t context = row_of_type(lane, base, hash, is_new);
    if (context && *is_new)
        log_variant(&(struct ledger_variant){ .context = context, .base = base, .is_object = true }, type);
    return context;
}
