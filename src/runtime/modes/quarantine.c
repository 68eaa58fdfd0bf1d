#include "runtime/modes/quarantine.h"

#include "runtime/heap/scrub.h"
#include "runtime/heap/sites.h"
#include "runtime/libc/allocator.h"

/* Larger blocks wait among fewer, which bounds the memory. The largest may be mappings of their own, which
 * the scan would take for roots, so they are only remembered. */
enum { SMALL = 512, MEDIUM = 8 << 10, LARGE = 120 << 10 };
enum { SMALL_PLACES = 1 << 15, MEDIUM_PLACES = 1 << 10, LARGE_PLACES = 1 << 6 };

struct place {
    _Atomic uintptr_t address;
    uint32_t freed_by;
    uint32_t size; /* Its low bits. */
};

static struct place places[SMALL_PLACES + MEDIUM_PLACES + 2 * LARGE_PLACES];

static struct ring {
    size_t largest;
    size_t first_place;
    size_t place_count;
    _Atomic size_t turn;
} rings[] = {
    { SMALL, 0, SMALL_PLACES, 0 },
    { MEDIUM, SMALL_PLACES, MEDIUM_PLACES, 0 },
    { LARGE, SMALL_PLACES + MEDIUM_PLACES, LARGE_PLACES, 0 },
    { SIZE_MAX, SMALL_PLACES + MEDIUM_PLACES + LARGE_PLACES, LARGE_PLACES, 0 },
};

static struct ring *ring_for(size_t size)
{
    struct ring *ring = rings;
    while (size > ring->largest)
        ring++;
    return ring;
}

static struct place *place_at(const struct ring *ring, size_t turn)
{
    return &places[ring->first_place + (turn & (ring->place_count - 1))];
}

static bool hold(struct heap_call call, const struct counted_block *block, const struct ledger_row *row)
{
    (void)row;
    uintptr_t address = block->address;
    size_t size = block->size;
    uint32_t freed_by = slot_context(site_of_call(call.lane, call.call, call.function).label);
    if (!allocator.kind->frees_any_block)
        return false;
    struct ring *ring = ring_for(size);
    struct place *place = place_at(ring, atomic_fetch_add_explicit(&ring->turn, 1, memory_order_relaxed));
    place->freed_by = freed_by;
    place->size = (uint32_t)size;
    if (scrub_perturbation() && size <= LARGE)
        memset((void *)address, scrub_perturbation(), size);
    uintptr_t oldest = atomic_exchange(&place->address, address);
    if (size > LARGE)
        return false;
    if (oldest)
        allocator.free((void *)oldest);
    return true;
}

const struct block_mode quarantine_mode = { .sees_all_frees = true, .hold = hold };

uint32_t quarantine_freed_by(uintptr_t address, size_t size)
{
    /* The newest first, since the addresses of those that are only remembered come again. */
    const struct ring *ring = ring_for(size);
    for (size_t age = 1, turn = ring->turn; age <= ring->place_count; age++) {
        const struct place *place = place_at(ring, turn - age);
        if (place->address == address)
            return place->size == (uint32_t)size ? place->freed_by : 0;
    }
    return 0;
}

uintptr_t quarantine_block_around(uintptr_t address)
{
    for (size_t i = 0; i < SMALL_PLACES + MEDIUM_PLACES + LARGE_PLACES; i++) {
        uintptr_t start = places[i].address;
        if (address - start < places[i].size)
            return start;
    }
    return 0;
}
