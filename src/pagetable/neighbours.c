#include "pagetable/neighbours.h"

#include "base/scoped.h"
#include "pagetable/descriptor.h"

enum { REACH = 32 << 20, MOST_TABLES = 64, FACTOR = 8 };

/* Code and data have even numbers, and high bits that no descriptor has. */
static bool looks_like_table(const uint64_t *entries, size_t count)
{
    bool has_descriptor = false;
    for (size_t i = 0; i < count; i++) {
        if (entries[i] && (!bit_is_set(entries[i], 0) || bit_field(entries[i], 49, 48)))
            return false;
        has_descriptor |= bit_is_set(entries[i], BIT_ACCESS_FLAG) || (entries[i] & bit_mask(47, 12));
    }
    return has_descriptor;
}

/* A page descriptor looks the same, and an identity map has one for each table. Its place gives it away. */
static void note_pointers(struct neighbours *neighbours, const struct half *half, const uint64_t *entries,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct descriptor descriptor = descriptor_decode(half, LAST_LEVEL - 1, entries[i]);
        bool maps_itself = (descriptor.output >> half->granule_shift) % count == i &&
                           bit_is_set(entries[i], BIT_ACCESS_FLAG);
        if (descriptor.kind == DESCRIPTOR_TABLE && !maps_itself)
            *map_slot(&neighbours->pointed_to, descriptor.output) = true;
    }
}

void neighbours_search(struct neighbours *neighbours, const struct machine *machine, const struct half *half)
{
    if (neighbours->has_searched)
        return;
    neighbours->has_searched = true;
    uint64_t granule = (uint64_t)1 << half->granule_shift;
    uint64_t centre = half->root - half->root % granule;
    SCOPED(drop_memory) uint64_t *entries = xmalloc(granule);
    for (unsigned number = 0; number < HALVES; number++)
        if (machine->regime.halves[number].state == HALF_IN_USE)
            *map_slot(&neighbours->pointed_to, machine->regime.halves[number].root) = true;
    for (uint64_t address = centre > REACH ? centre - REACH : 0; address < centre + REACH;
         address += granule) {
        size_t count = machine_read(machine, address, entries, granule / DESCRIPTOR_SIZE);
        if (!looks_like_table(entries, count))
            continue;
        /* Among so many, some would fit by chance. */
        if (neighbours->tables.count == MOST_TABLES) {
            neighbours->tables.count = 0;
            return;
        }
        VECTOR_PUSH(&neighbours->tables, address);
        note_pointers(neighbours, half, entries, count);
    }
}

static bool is_scaled(uint64_t base, uint64_t near, uint64_t far)
{
    return near > base && far == base + (near - base) * FACTOR;
}

bool neighbours_explain(const struct neighbours *neighbours, uint64_t pointer, struct scaled_offset *found)
{
    /* The offsets are from the start of an array of tables, so the base is a table too. */
    VECTOR_EACH (table, &neighbours->tables) {
        if (map_get(&neighbours->pointed_to, *table))
            continue;
        VECTOR_EACH (base, &neighbours->tables) {
            *found = (struct scaled_offset){ *table, *base };
            if (is_scaled(*base, *table, pointer) || is_scaled(*base, pointer, *table))
                return true;
        }
    }
    return false;
}

void drop_neighbours(struct neighbours *neighbours)
{
    free(neighbours->tables.items);
    map_clear(&neighbours->pointed_to);
}
