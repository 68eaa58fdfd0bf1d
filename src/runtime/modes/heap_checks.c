#include "runtime/modes/heap_checks.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/core/pages.h"
#include "runtime/heap/scrub.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/linked.h"
#include "runtime/modes/address_space.h"
#include "runtime/modes/bad_calls.h"
#include "runtime/modes/guard_budget.h"
#include "runtime/modes/guarded.h"
#include "runtime/modes/quarantine.h"
#include "runtime/modes/zones.h"

enum { MALLOC_ALIGNMENT = 16, LARGEST_ALWAYS_MOVED = 1024, SMALLEST_SPARSE = 4 << 20 };

enum ledger_heap_checks heap_checks;

static void *allocate_guarded(const struct ledger_row *site_row, size_t size, size_t alignment,
                              bool is_resized)
{
    enum guard_choice choice = heap_checks == CHECKS_FULL && guard_budget_considers(site_row, size)
                                   ? guard_budget_choose(site_row, size, is_resized)
                                   : GUARD_NOTHING;
    if (likely(choice == GUARD_NOTHING) || alignment & (alignment - 1))
        return NULL;
    bool at_start =
        session_has(SESSION_GUARD_STARTS) || (choice == GUARD_EITHER_END && site_row->allocations % 2);
    void *block = guarded_allocate(size, greater(alignment, MALLOC_ALIGNMENT), at_start);
    ledger.header->guarded_blocks += block != NULL;
    return block;
}

void *heap_checks_exchange(const struct ledger_row *site_row, void *block, size_t size, size_t alignment)
{
    void *guarded = alignment ? allocate_guarded(site_row, size, alignment, false) : NULL;
    if (likely(!guarded))
        return block;
    allocator.free(block);
    return guarded;
}

void heap_checks_excuse(struct ledger_block block, struct range write)
{
    if (block.is_freed)
        return;
    if (guarded_has(block.start))
        guarded_excuse(block.start);
    else if (zones_width)
        zones_excuse(block.start, block.size, write);
}

COLD static void report_damage(struct lane *lane, uint32_t context, enum ledger_bad_call_kind kind,
                               struct ledger_block block, struct range damage)
{
    heap_checks_excuse(block, damage);
    bad_call_report(lane, context,
                    &(struct misuse){ kind, damage.start, damage.end - damage.start, .block = block });
}

static void report_write_after_free(struct lane *lane, struct ledger_block block, struct range damage)
{
    report_damage(lane, block.allocated_by, CALL_DAMAGE_AFTER_FREE, block, damage);
}

/* With a `freed_by` of 0, the block lives on. */
HOT_INLINE void inspect_block(struct lane *lane, uintptr_t address, size_t size, uint64_t slot,
                              uint32_t freed_by)
{
    struct range damage = guarded_has(address) ? guarded_damage(address) : zones_damage(address, size);
    if (unlikely(damage.start < damage.end))
        report_damage(lane, freed_by ? freed_by : slot_context(slot),
                      freed_by ? CALL_DAMAGE_AT_FREE : CALL_DAMAGE_AROUND,
                      (struct ledger_block){ address, size, slot_context(slot), 0, false }, damage);
}

HOT_INLINE bool retire(struct lane *lane, const struct counted_block *block, uint32_t freed_by)
{
    if (likely(!guarded_has(block->address)))
        return quarantine_hold(lane, block->address, block->size, freed_by);
    guarded_free(block->address, freed_by);
    return true;
}

static bool hold(struct heap_call call, const struct counted_block *block, const struct ledger_row *row)
{
    (void)row;
    uint32_t freed_by = slot_context(site_of_call(call.lane, call.call, call.function).label);
    if (zones_width)
        inspect_block(call.lane, block->address, block->size, block->slot, freed_by);
    return retire(call.lane, block, freed_by);
}

/* A block moves if it can be afforded, so that pointers into the old one are found out. A large one that
 * grows gets room to spare, since one that grows by small steps would otherwise be copied for each. */
static void *find_room(const struct counted_block *old, const struct ledger_row *site_row, size_t size)
{
    void *block = session.heap_limit ? NULL : allocate_guarded(site_row, size, MALLOC_ALIGNMENT, true);
    if (block)
        return block;
    if (size <= LARGEST_ALWAYS_MOVED || size > PTRDIFF_MAX || session.heap_limit)
        return allocator.malloc(size);
    if (zones_resize_in_place(old->address, size))
        return (void *)old->address;
    block = size > old->size && size < old->size + old->size / 4 ? allocator.malloc(size + size / 4) : NULL;
    if (block)
        zones_resize_in_place((uintptr_t)block, size);
    return block ? block : allocator.malloc(size);
}

/* Reading a page that was never touched costs no memory, so a sparse block stays so, as when it is remapped.
 */
static void copy_contents(char *to, const char *from, size_t size)
{
    size_t done = 0;
    for (; size >= SMALLEST_SPARSE && size - done > page_size; done += page_size)
        if (memcmp(to + done, from + done, page_size) != 0)
            memcpy(to + done, from + done, page_size);
    memcpy(to + done, from + done, size - done);
}

void *heap_checks_resize(struct lane *lane, const struct counted_block *old, struct site site, size_t size)
{
    uint32_t freed_by = slot_context(site.label);
    inspect_block(lane, old->address, old->size, old->slot, freed_by);
    char *block = size ? find_room(old, site.row, size) : NULL;
    if ((size && !block) || (uintptr_t)block == old->address)
        return block;
    size_t kept = lesser(size, allocator.usable_size((void *)old->address));
    if (block)
        copy_contents(block, (const char *)old->address, kept);
    /* A scan must now find the contents in their new place. */
    lane->moving.end = 0;
    atomic_signal_fence(memory_order_seq_cst);
    lane->moving.start = (uintptr_t)block;
    atomic_signal_fence(memory_order_seq_cst);
    lane->moving.end = (uintptr_t)block + kept;
    if (!retire(lane, old, freed_by))
        allocator.free((void *)old->address);
    return block;
}

struct inspection {
    struct lane *lane;
    uintptr_t next;
};

static void inspect_live_block(const struct block *block, void *context)
{
    struct inspection *inspection = context;
    inspection->next = block->start + 1;
    inspect_block(inspection->lane, block->start, block->size, *block->slot, 0);
}

static void inspect_rest(void *context)
{
    block_map_each((struct range){ ((struct inspection *)context)->next, UINTPTR_MAX }, inspect_live_block,
                   context);
}

static void inspect_waiting(void *lane)
{
    quarantine_inspect(lane);
}

static void inspect_heap(fault_catcher *try_call)
{
    struct inspection inspection = { heap_checks ? lane_enter(THIS_CALL) : NULL, 0 };
    if (!inspection.lane)
        return;
    /* The program may have protected the page of a zone. */
    for (uintptr_t from = 1; zones_width && from != inspection.next;) {
        from = inspection.next;
        if (try_call(inspect_rest, &inspection, NULL))
            break;
    }
    try_call(inspect_waiting, inspection.lane, NULL);
    lane_leave(inspection.lane);
}

void heap_checks_start(void)
{
    static struct block_mode mode = { .sees_all_frees = true, .hold = hold, .inspect = inspect_heap };
    const struct heap_settings *settings = &session.heap;
    bool can_have_zones = allocator.kind->has_chunks && !allocator.hidden_by_program &&
                          !allocator.placement.end && !linked_has_allocator();
    heap_checks = !session_has(SESSION_CHECK_HEAP) ? CHECKS_NONE
                  : can_have_zones                 ? CHECKS_FULL
                                                   : CHECKS_WITHOUT_ZONES;
    block_map.indexes_huge |= heap_checks != CHECKS_NONE;
    quarantine_start(settings->freed_volume, settings->freed_fill,
                     heap_checks ? report_write_after_free : NULL);
    if (heap_checks == CHECKS_FULL) {
        zones_start(settings->zone_width);
        bool has_guards =
            !address_space_has_limits() && guarded_start(settings->freed_volume, settings->freed_fill);
        heap_checks = has_guards ? CHECKS_FULL : CHECKS_WITHOUT_GUARDS;
        guard_budget_start();
    }
    ledger.header->heap_checks = heap_checks;
    mode.sees_all_allocations = heap_checks == CHECKS_FULL;
    modes_add(&mode);
}
