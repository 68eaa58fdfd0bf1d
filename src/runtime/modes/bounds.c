#include "runtime/modes/bounds.h"

#include "runtime/core/pages.h"
#include "runtime/libc/allocator.h"
#include "runtime/modes/guarded.h"

enum { INTERIOR_REACH = 16 << 20 };

THREAD_LOCAL volatile enum watch_state bounds_watch;

/* The block of the thread's last long range, which the next one is most likely in too. */
static THREAD_LOCAL uintptr_t recent_start;

static bool holds(const struct block *block, uintptr_t start, size_t size)
{
    return start - block->start <= block->size && size <= block->size - (start - block->start);
}

bool bounds_are_unknown(uintptr_t start, size_t size)
{
    struct block block;
    return !(block_map_find(start, &block) || (recent_start && block_map_find(recent_start, &block))) ||
           !holds(&block, start, size);
}

static struct ledger_block describe(struct block block)
{
    return (struct ledger_block){ block.start, block.size, slot_context(*block.slot), 0,
                                  !slot_is_live(*block.slot) };
}

static struct ledger_block live_block_beside(uintptr_t address, size_t margin)
{
    enum { STEP = 8 };
    struct block before;
    struct block after = { 0 };
    bool has_before = block_map_preceding(address, margin + LARGE_BLOCK, &before) ||
                      block_map_containing(address - margin, &before);
    size_t reach = has_before ? lesser(address - before.start - before.size, margin) : margin;
    for (uintptr_t at = align_up(address + 1, STEP); at <= address + reach; at += STEP)
        if (block_map_find(at, &after))
            return describe(after);
    return has_before && address - before.start - before.size < margin ? describe(before)
                                                                       : (struct ledger_block){ 0 };
}

/* Searching the quarantine takes long, and a single byte may be anything. */
static bool starts_on_patterns(uintptr_t address)
{
    uintptr_t word = align_down(address, sizeof word);
    if (!address_is_readable(word))
        return false;
    for (uintptr_t at = word; at < word + sizeof word; at++)
        if (!bounds_is_pattern(at) && (zones_width || at == address))
            return false;
    return true;
}

static struct ledger_block block_of_range(uintptr_t start)
{
    if (guarded_has(start))
        return guarded_nearest(start);
    struct block live;
    struct ledger_block block = block_map_containing(start, &live) ? describe(live)
                                : zones_width                      ? live_block_beside(start, zones_width)
                                                                   : (struct ledger_block){ 0 };
    if (!block.start)
        return starts_on_patterns(start) ? quarantine_find(start, zones_width) : block;
    /* Without our zones, the program may use what the allocator has rounded up. */
    bool is_exact =
        zones_width ? zones_recognise(block.start) : allocator.sees_every_block && !allocator.slack_is_used;
    return is_exact ? block : (struct ledger_block){ 0 };
}

struct trespass bounds_find_trespass(uintptr_t start, size_t size)
{
    struct ledger_block block = block_of_range(start);
    uintptr_t end = start + lesser(size, UINTPTR_MAX - start);
    uintptr_t block_end = block.start + block.size;
    if (!block.start)
        return (struct trespass){ 0 };
    if (block.is_freed)
        return (struct trespass){ { start, end }, block };
    if (start < block.start)
        return (struct trespass){ { start, lesser(end, block.start) }, block };
    recent_start = block.start;
    return end > block_end ? (struct trespass){ { greater(start, block_end), end }, block }
                           : (struct trespass){ 0 };
}

/* A block that was a mapping of its own, which glibc starts a few words into a page. */
static struct ledger_block unmapped_block_around(uintptr_t address)
{
    uintptr_t start = align_down(address, page_size) + 2 * sizeof(size_t) + zones_width;
    for (size_t back = 0; back < lesser(start, INTERIOR_REACH); back += page_size) {
        uint64_t *slot = block_map_was_block(start - back) ? block_map_slot(start - back) : NULL;
        size_t size = slot ? block_map_size(start - back, *slot) : 0;
        if (address - (start - back) < size) {
            struct ledger_block block = describe((struct block){ start - back, size, slot });
            block.freed_by = quarantine_freed_by(block.start, size);
            return block;
        }
    }
    return (struct ledger_block){ 0 };
}

struct ledger_block bounds_block_near(uintptr_t address, size_t margin)
{
    if (guarded_has(address))
        return guarded_nearest(address);
    struct block live;
    bool has_live = block_map_preceding(address, INTERIOR_REACH, &live);
    if (has_live && address - live.start < live.size)
        return describe(live);
    struct ledger_block block = quarantine_find(address, 0);
    if (!block.start && margin && !address_is_readable(address))
        block = unmapped_block_around(address);
    if (!block.start && margin)
        block = has_live && address - live.start - live.size < margin ? describe(live)
                                                                      : live_block_beside(address, margin);
    return block;
}
