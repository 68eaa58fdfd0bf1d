#include "pagetable/neighbours.h"

#include "base/scoped.h"
#include "pagetable/descriptor.h"

enum { REACH = 32 << 20, MOST_TABLES = 64, FACTOR = 8 };

/* Code and data have even numbers, and high bits that no descriptor has. */
bool looks_like_table(const uint64_t *entries, size_t count)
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
static void note_pointers(struct neighbours *neighbours, const struct half *half, uint64_t table,
                          const uint64_t *entries, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct descriptor descriptor = descriptor_decode(half, LAST_LEVEL - 1, entries[i]);
        bool maps_itself = (descriptor.output >> half->granule_shift) % count == i &&
                           bit_is_set(entries[i], BIT_ACCESS_FLAG);
        if (descriptor.kind == DESCRIPTOR_TABLE && !maps_itself) {
            *map_slot(&neighbours->pointed_to, descriptor.output) = true;
            *map_slot(&neighbours->parents, table) = true;
        }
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
        note_pointers(neighbours, half, address, entries, count);
    }
}

static bool is_table(const struct neighbours *neighbours, uint64_t address)
{
    VECTOR_EACH (table, &neighbours->tables)
        if (*table == address)
            return true;
    return false;
}

/* Any two addresses have a base by chance, one time in seven. It counts if an array of tables starts there,
 * or if it explains a second pointer too. */
static bool is_credible(const struct neighbours *neighbours, struct scaled_offset offset)
{
    if (!offset.base || is_table(neighbours, offset.base))
        return true;
    VECTOR_EACH (other, &neighbours->tables)
        if (*other != offset.table && *other > offset.base && !map_get(&neighbours->pointed_to, *other) &&
            map_get(&neighbours->pointed_to, offset.base + (*other - offset.base) * FACTOR))
            return true;
    return false;
}

bool neighbours_explain(const struct neighbours *neighbours, uint64_t pointer, bool is_root,
                        struct scaled_offset *found)
{
    VECTOR_EACH (table, &neighbours->tables) {
        if (is_root && neighbours->parents.count && !map_get(&neighbours->parents, *table))
            continue;
        uint64_t near = *table < pointer ? *table : pointer;
        uint64_t gap = *table + pointer - 2 * near;
        if (!gap || gap % (FACTOR - 1) || gap / (FACTOR - 1) > near ||
            map_get(&neighbours->pointed_to, *table))
            continue;
        *found = (struct scaled_offset){ *table, near - gap / (FACTOR - 1) };
        if (is_credible(neighbours, *found))
            return true;
    }
    return false;
}

void drop_neighbours(struct neighbours *neighbours)
{
    free(neighbours->tables.items);
    map_clear(&neighbours->pointed_to);
    map_clear(&neighbours->parents);
}
