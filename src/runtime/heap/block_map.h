/* The block map says which block starts at an address. It is a shadow of the heap, found by arithmetic, in
 * which only the pages that are written take memory. Each 64 MiB region of addresses has its own.
 *
 * A small block has a slot among those for each 32 bytes, which is as close as glibc's blocks get. For other
 * allocators, address bits 3 and 4 choose one of four planes; their size classes leave most pages of the
 * other planes untouched. A block of 1 KiB or more has a cell instead, one of which there is for each KiB. So
 * small blocks cost a quarter of their size, and large ones less than 2%.
 *
 * There is no lock: a slot or a cell has one writer, the thread that owns the block at that moment. */
#pragma once

#include "runtime/heap/slot.h"

enum {
    GRANULE = 32,
    REGION_SHIFT = 26,
    REGION_SIZE = 1 << REGION_SHIFT,
    REGION_LIMIT = 1 << 14,
    PLANE_SLOTS = REGION_SIZE / GRANULE,
    SLOTS_PER_PAGE = 512,
    STRETCH = SLOT_HUGE + 1,
    LARGE_BLOCK = 1024,
    CELL_WORDS = 2 * REGION_SIZE / LARGE_BLOCK,
    USED_FLAGS = (4 * PLANE_SLOTS + CELL_WORDS) / SLOTS_PER_PAGE,
};

struct cell {
    uint64_t slot;
    uint64_t size_and_offset; /* The size times LARGE_BLOCK, plus where in its KiB the block starts. */
};

struct shadow {
    void *mapping; /* That it lies in. */
    /* With `indexes_huge`, for each stretch: the last huge block that reached over its start. */
    uintptr_t huge_starts[REGION_SIZE / STRETCH];
    uint8_t used[USED_FLAGS]; /* For each page of slots, so that the scan reads no others. */
    uint64_t slots[];         /* The planes, then the cells, then as much again for notes. */
};

struct region {
    _Atomic uintptr_t last_address;
    struct shadow *shadow;
};

struct block_map {
    uintptr_t plane_bits;     /* Of an address. */
    uintptr_t misplaced_bits; /* Set in no block's address. */
    uintptr_t lowest;         /* With `span`, covers all blocks. */
    uintptr_t span;
    size_t notes; /* How far after a slot the note of its block is, if a mode keeps notes. */
    size_t cells; /* Where they begin among the slots. */
    bool indexes_huge;
    struct region regions[REGION_LIMIT];
};

INTERNAL struct block_map block_map;

struct block {
    uintptr_t start;
    size_t size;
    uint64_t *slot;
};

void block_map_start(size_t spacing, bool with_notes, uintptr_t first_break);

/* From now on the map seems empty, and takes no block. */
void block_map_close(void);
/* After that, once no thread can still be using a slot. */
void block_map_unmap(void);

/* NULL if there is none, or no memory for one. */
struct shadow *block_map_search(uintptr_t address, bool create);

HOT_INLINE struct shadow *block_map_shadow(uintptr_t address, bool create)
{
    const struct region *region = &block_map.regions[(address >> REGION_SHIFT) % REGION_LIMIT];
    /* Pairs with the release in add_region(). */
    if (likely(atomic_load_explicit(&region->last_address, memory_order_acquire) ==
               (address | (REGION_SIZE - 1))))
        return region->shadow ? region->shadow : (__builtin_unreachable(), NULL);
    return block_map_search(address, create);
}

HOT_INLINE size_t block_map_index(uintptr_t address)
{
    return (address % REGION_SIZE) / GRANULE + (address & block_map.plane_bits) * (PLANE_SLOTS / 8);
}

/* Where a small block at this address would be described, or NULL. */
HOT_INLINE uint64_t *block_map_small_slot(uintptr_t address)
{
    struct shadow *shadow = block_map_shadow(address, false);
    return shadow ? &shadow->slots[block_map_index(address)] : NULL;
}

HOT_INLINE size_t block_map_cell_index(uintptr_t address)
{
    return block_map.cells + address % REGION_SIZE / LARGE_BLOCK * 2;
}

/* The slot of the last block at this address, live or freed. If there was none, it is an empty slot, one of a
 * neighbour's, or NULL. */
HOT_INLINE uint64_t *block_map_slot(uintptr_t address)
{
    struct shadow *shadow = block_map_shadow(address, false);
    if (!shadow)
        return NULL;
    uint64_t *slot = &shadow->slots[block_map_index(address)];
    if (likely(*slot))
        return slot;
    struct cell *cell = (struct cell *)&shadow->slots[block_map_cell_index(address)];
    return (cell->size_and_offset ^ address) % LARGE_BLOCK ? slot : &cell->slot;
}

/* Whether the slot is about a block at exactly this address. */
static inline bool block_map_starts_at(uint64_t slot, uintptr_t address)
{
    return !((slot ^ address) & SLOT_ADDRESS_BIT) && !(address & block_map.misplaced_bits);
}

/* Whether a block that has been freed started at this address. */
static inline bool block_map_was_block(uintptr_t address)
{
    const uint64_t *slot = block_map_slot(address);
    return slot && *slot && slot_state(*slot) == SLOT_FREE && block_map_starts_at(*slot, address);
}

COLD void block_map_use_page(struct shadow *shadow, size_t page);

bool block_map_put_large(uintptr_t address, size_t size, uint64_t label);
size_t block_map_huge_size(uintptr_t address);

/* `label` has all but the size and the address bit. False if no shadow could be mapped. */
HOT_INLINE bool block_map_put(uintptr_t address, size_t size, uint64_t label)
{
    label |= address & SLOT_ADDRESS_BIT;
    if (unlikely(size >= LARGE_BLOCK))
        return block_map_put_large(address, size, label);
    struct shadow *shadow = block_map_shadow(address, true);
    if (unlikely(!shadow))
        return false;
    size_t index = block_map_index(address);
    if (unlikely(!shadow->used[index / SLOTS_PER_PAGE]))
        block_map_use_page(shadow, index / SLOTS_PER_PAGE);
    shadow->slots[index] = label | size << SLOT_SIZE_SHIFT;
    return true;
}

HOT_INLINE size_t block_map_size(uintptr_t address, uint64_t slot)
{
    return likely(slot >> SLOT_SIZE_SHIFT != SLOT_HUGE) ? slot >> SLOT_SIZE_SHIFT
                                                        : block_map_huge_size(address);
}

/* The live block that starts at exactly this address. */
HOT_INLINE bool block_map_find(uintptr_t address, struct block *block)
{
    uint64_t *slot = block_map_slot(address);
    if (!slot || !slot_is_live(*slot) || !block_map_starts_at(*slot, address))
        return false;
    *block = (struct block){ address, block_map_size(address, *slot), slot };
    return true;
}

/* The live block that starts last, at `address` or at most `reach` bytes before it. */
bool block_map_preceding(uintptr_t address, size_t reach, struct block *block);

/* The live block that the address is in. It needs `indexes_huge`. */
bool block_map_containing(uintptr_t address, struct block *block);

/* Calls back for each live block that starts in the range, in order of address. */
void block_map_each(struct range range, void (*visit)(const struct block *, void *), void *context);
/* The same for the last block at each address, if that has been freed. These may overlap any others. */
void block_map_each_freed(struct range range, void (*visit)(const struct block *, void *), void *context);
/* The live block that starts last in the range, which may be vast. */
bool block_map_last_in(struct range range, struct block *block);
/* Calls back, in no order, for each live block whose slot or cell lies in this memory of the map's own. */
void block_map_each_described_in(struct range memory, void (*visit)(const struct block *, void *),
                                 void *context);
/* False only if no block starts there. */
bool block_map_is_used(struct range range);
