#include "runtime/modes/bad_calls.h"

#include "ledger/message.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/heap/modes.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/linked.h"
#include "runtime/libc/places.h"
#include "runtime/modes/bounds.h"
#include "runtime/modes/quarantine.h"
#include "runtime/modes/quota.h"

#include <string.h>

static void (*after_report)(void);
static THREAD_LOCAL int muted;
static THREAD_LOCAL uintptr_t expected_unseen;

void bad_calls_mute(int change)
{
    muted = muted + change < 0 ? 0 : muted + change;
}

/* Where they overlap, the later one holds. */
struct muted_range {
    struct range range;
    bool mutes;
};

static struct list muted_ranges;

void bad_calls_mute_range(struct range range, bool mutes)
{
    LOCK_TABLES;
    struct muted_range *entries = muted_ranges.items;
    size_t kept = 0;
    for (size_t i = 0; i < muted_ranges.count; i++)
        if (entries[i].range.start < range.start || entries[i].range.end > range.end)
            entries[kept++] = entries[i];
    muted_ranges.count = kept;
    struct muted_range *entry = mutes || kept ? list_add(&muted_ranges, sizeof *entry) : NULL;
    if (entry)
        *entry = (struct muted_range){ range, mutes };
}

static bool is_muted(const struct misuse *bad)
{
    if (muted || !muted_ranges.count || bad->kind < CALL_BAD_READ)
        return muted;
    LOCK_TABLES;
    const struct muted_range *entries = muted_ranges.items;
    for (size_t i = muted_ranges.count; i--;)
        if (range_has(entries[i].range, bad->address))
            return entries[i].mutes;
    return false;
}

static void copy_name(char *to, const char *name)
{
    if (name)
        memcpy(to, name, strnlen(name, LEDGER_NAME_SIZE - 1));
}

static void copy_instruction(uint8_t *to, uintptr_t code)
{
    size_t size = LEDGER_INSTRUCTION_SIZE;
    if (!address_is_readable(code + size - 1))
        size = lesser(size, align_up(code, page_size) - code);
    if (address_is_readable(code))
        memcpy(to, (const void *)code, size);
}

void bad_call_report(struct lane *lane, uint32_t context, const struct misuse *bad)
{
    KEEP_ERRNO;
    bool is_new;
    uint32_t row = is_muted(bad) ? 0 : site_side_row(lane, context, SIDE_ROW_BAD_CALL + bad->kind, &is_new);
    if (!row)
        return;
    ledger_row_at(row)->allocations++;
    if (!is_new)
        return;
    /* First, since it may log the module that the record refers to. */
    struct ledger_place place =
        bad->block.start || bad->kind == CALL_BAD_SIZE ? (struct ledger_place){ 0 } : place_of(bad->address);
    struct ledger_bad_call *record = ledger_begin(sizeof *record);
    if (!record)
        return;
    record->time = ledger_now();
    record->address = bad->address;
    record->size = bad->size;
    record->source = bad->source;
    record->block = bad->block;
    record->place = place;
    record->kind = bad->kind;
    record->context = context;
    record->count_row = row;
    copy_name(record->function, bad->function);
    copy_name(record->argument, bad->argument);
    if (bad->instruction)
        copy_instruction(record->instruction, (uintptr_t)bad->instruction);
    ledger_commit(record, RECORD_BAD_CALL);
    if (after_report)
        after_report();
}

static void report_call(struct heap_call call, const struct misuse *bad)
{
    bad_call_report(call.lane, slot_context(site_of_call(call.lane, call.call, call.function).label), bad);
}

void bad_call_unknown_block(struct lane *lane, struct call call, enum ledger_function function,
                            uintptr_t address)
{
    struct misuse bad = { CALL_INVALID_FREE, address, .block = bounds_block_near(address, 0) };
    /* The allocator may since have made the place part of a larger block. */
    if (block_map_was_block(address) && (!bad.block.start || bad.block.start == address)) {
        uint64_t slot = *block_map_slot(address);
        size_t size = block_map_size(address, slot);
        bad.kind = CALL_DOUBLE_FREE;
        if (!bad.block.start)
            bad.block = (struct ledger_block){ address, size, slot_context(slot),
                                               quarantine_freed_by(address, size), true };
    }
    ledger.header->uncounted.frees += function != FUNCTION_POOL_FREE;
    report_call((struct heap_call){ lane, call, function }, &bad);
}

void bad_call_check_size(struct lane *lane, struct call call, enum ledger_function function, size_t size)
{
    if (session.heap_limit)
        quota_note_failure(lane, call, function);
    if (size > PTRDIFF_MAX)
        report_call((struct heap_call){ lane, call, function },
                    &(struct misuse){ CALL_BAD_SIZE, .address = size });
}

void bad_calls_expect_unseen(uintptr_t address)
{
    expected_unseen = address;
}

void bad_calls_note_unseen(uintptr_t address)
{
    enum { LARGEST_HEADER = 256 };
    if (!session.sample_interval &&
        !(address && (linked.has_older_blocks || expected_unseen - address <= LARGEST_HEADER)))
        linked.misses_entry = true;
}

static void report_misuse(struct heap_call call, struct counted_block *block)
{
    if (block->slot && !allocator.operators_are_mixed) {
        report_call(call, &(struct misuse){ CALL_MISMATCHED_FREE, block->address,
                                            .block = { block->address, block->size, slot_context(block->slot),
                                                       0, false } });
    } else if (!block->slot && allocator.sees_every_block) {
        bad_call_unknown_block(call.lane, call.call, call.function, block->address);
        block->is_withheld = policy.quarantines;
    }
}

/* What is left in an older block must stop counting as pointers once it is freed. */
static void note_older_block(struct heap_call call, uintptr_t address)
{
    if (call.function != FUNCTION_REALLOC && allocator.usable_size && !session.sample_interval &&
        !(address & block_map.misplaced_bits))
        block_map_put(address, allocator.usable_size((void *)address), SLOT_FREE);
}

static void report_patched_misuse(struct heap_call call, struct counted_block *block)
{
    uintptr_t caller = arch_code_address(call.call.record[1]);
    /* As when glibc empties the cache of an ending thread, or musl's loader frees what it took before we
     * came. */
    if (allocator_has_code_at(caller))
        return;
    bool is_known = block->slot || (!session.sample_interval && block_map_was_block(block->address));
    if (linked.has_older_blocks && is_known && linked.excuses > 0)
        linked.excuses--;
    else if (linked.has_older_blocks && !is_known)
        note_older_block(call, block->address);
    else if (linked.has_older_blocks && !block->slot && allocator.kind->is_fully_hooked)
        bad_call_unknown_block(call.lane, call.call, call.function, block->address);
    else if (block->slot || allocator.sees_every_block)
        report_misuse(call, block);
    else
        bad_calls_note_unseen(block->address);
}

void bad_calls_start(void (*after_each)(void))
{
    static const struct block_mode mode = { .misuse = report_misuse };
    static const struct block_mode patched_mode = { .misuse = report_patched_misuse };
    after_report = after_each;
    modes_add(linked.primary ? &patched_mode : &mode);
}
