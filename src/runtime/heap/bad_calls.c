#include "runtime/heap/bad_calls.h"

#include "ledger/message.h"
#include "runtime/core/journal.h"
#include "runtime/heap/allocator.h"
#include "runtime/heap/quarantine.h"
#include "runtime/heap/quota.h"
#include "runtime/process/ending.h"
#include "runtime/scan/places.h"

enum { INTERIOR_REACH = 16 << 20 };

/* Counts the call. Returns a record to fill in and commit if it is the first of its kind here. */
static struct ledger_bad_call *begin(struct lane *lane, struct call call, enum ledger_function function,
                                     enum ledger_bad_call_kind kind, uintptr_t address)
{
    uint32_t context = slot_context(site_of_call(lane, call, function).label);
    bool is_new;
    uint32_t row = site_side_row(lane, context, SIDE_ROW_BAD_CALL + kind, &is_new);
    if (!row)
        return NULL;
    journal_row(row)->allocations++;
    struct ledger_bad_call *record = is_new ? journal_begin(sizeof *record) : NULL;
    if (record) {
        record->kind = kind;
        record->context = context;
        record->count_row = row;
        record->address = address;
        record->time = ledger_now();
    }
    return record;
}

static void commit(struct ledger_bad_call *record)
{
    journal_commit(record, RECORD_BAD_CALL);
    if (session_has(SESSION_MAY_STOP_AT_BAD_CALL))
        ending_at_bad_call();
}

static void describe_block(struct ledger_bad_call *record, struct block block)
{
    record->allocated_by = slot_context(*block.slot);
    record->block_size = block.size;
    record->block_offset = record->address - block.start;
}

static bool find_enclosing(uintptr_t address, struct block *block)
{
    return block_map_preceding(address, INTERIOR_REACH, block) && address - block->start < block->size;
}

static void describe_freed_block(struct ledger_bad_call *record, uintptr_t start)
{
    uint64_t *slot = block_map_slot(start);
    struct block block = { start, block_map_size(start, *slot), slot };
    describe_block(record, block);
    record->freed_by = quarantine_freed_by(start, block.size);
}

void bad_call_unknown_block(struct lane *lane, struct call call, enum ledger_function function,
                            uintptr_t address)
{
    struct block block;
    /* The allocator may since have made the place part of a larger block. */
    bool is_double = block_map_was_block(address) && !find_enclosing(address, &block);
    struct ledger_bad_call *record =
        begin(lane, call, function, is_double ? CALL_DOUBLE_FREE : CALL_INVALID_FREE, address);
    if (!record)
        return;
    uintptr_t freed = is_double ? address : quarantine_block_around(address);
    if (freed)
        describe_freed_block(record, freed);
    else if (find_enclosing(address, &block))
        describe_block(record, block);
    else
        record->place = place_of(address);
    commit(record);
}

void bad_call_mismatch(struct lane *lane, struct call call, enum ledger_function function, struct block block)
{
    if (allocator.operators_are_mixed)
        return;
    struct ledger_bad_call *record = begin(lane, call, function, CALL_MISMATCHED_FREE, block.start);
    if (!record)
        return;
    describe_block(record, block);
    commit(record);
}

void bad_call_check_size(struct lane *lane, struct call call, enum ledger_function function, size_t size)
{
    if (session.heap_limit)
        quota_note_failure(lane, call, function);
    struct ledger_bad_call *record =
        size > PTRDIFF_MAX ? begin(lane, call, function, CALL_BAD_SIZE, size) : NULL;
    if (record)
        commit(record);
}
