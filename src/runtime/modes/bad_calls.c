#include "ledger/bad_calls.h"
#include "runtime/modes/bad_calls.h"

#include "ledger/message.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/heap/modes.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/places.h"
#include "runtime/modes/quarantine.h"
#include "runtime/modes/quota.h"

enum { INTERIOR_REACH = 16 << 20 };

static void (*after_report)(void);

/* Counts the call. Returns a record to fill in and commit if it is the first of its kind here. */
static struct ledger_bad_call *begin(struct lane *lane, struct call call, enum ledger_function function,
                                     enum ledger_bad_call_kind kind, uintptr_t address)
{
    uint32_t context = slot_context(site_of_call(lane, call, function).label);
    bool is_new;
    uint32_t row = site_side_row(lane, context, SIDE_ROW_BAD_CALL + kind, &is_new);
    if (!row)
        return NULL;
    ledger_row_at(row)->allocations++;
    struct ledger_bad_call *record = is_new ? ledger_begin(sizeof *record) : NULL;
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
    ledger_commit(record, RECORD_BAD_CALL);
    if (after_report)
        after_report();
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

static void report_mismatch(struct lane *lane, struct call call, enum ledger_function function,
                            struct block block)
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

static void report_misuse(struct heap_call call, struct counted_block *block)
{
    if (block->slot) {
        report_mismatch(call.lane, call.call, call.function,
                        (struct block){ block->address, block->size, &block->slot });
    } else if (allocator.sees_every_block) {
        bad_call_unknown_block(call.lane, call.call, call.function, block->address);
        block->is_withheld = policy.quarantines;
    }
}

void bad_calls_start(void (*after_each)(void))
{
    static const struct block_mode mode = { .misuse = report_misuse };
    after_report = after_each;
    modes_add(&mode);
}
