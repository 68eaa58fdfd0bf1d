#include "runtime/core/handle_map.h"

#include "runtime/core/pages.h"
#include "runtime/core/state.h"

enum { FIRST_CAPACITY = 128 };

struct handle_entry {
    uintptr_t handle;
    uintptr_t value;
    uintptr_t kind;
};

static size_t home_of(const struct handle_map *map, uintptr_t kind, uintptr_t handle)
{
    return hash_mix(kind << 56, handle) & (map->capacity - 1);
}

static struct handle_entry *probe(const struct handle_map *map, uintptr_t kind, uintptr_t handle)
{
    for (size_t index = home_of(map, kind, handle);; index = (index + 1) & (map->capacity - 1)) {
        struct handle_entry *entry = &map->entries[index];
        if (!entry->value || (entry->handle == handle && entry->kind == kind))
            return entry;
    }
}

uintptr_t handle_map_get(const struct handle_map *map, unsigned kind, uintptr_t handle)
{
    return map->count ? probe(map, kind, handle)->value : 0;
}

COLD static bool grow(struct handle_map *map)
{
    KEEP_ERRNO;
    struct handle_map larger = { .capacity = greater(2 * map->capacity, FIRST_CAPACITY),
                                 .count = map->count };
    larger.entries = pages_take(larger.capacity * sizeof *larger.entries);
    if (!larger.entries) {
        runtime_stop(TROUBLE_NO_MEMORY);
        return false;
    }
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *probe(&larger, map->entries[i].kind, map->entries[i].handle) = map->entries[i];
    pages_give(map->entries, map->capacity * sizeof *map->entries);
    *map = larger;
    return true;
}

/* Moves up the entries that could be found only past this one. */
static void remove_entry(struct handle_map *map, struct handle_entry *entry)
{
    size_t mask = map->capacity - 1;
    size_t gap = (size_t)(entry - map->entries);
    for (size_t next = (gap + 1) & mask; map->entries[next].value; next = (next + 1) & mask) {
        size_t home = home_of(map, map->entries[next].kind, map->entries[next].handle);
        if (((next - home) & mask) >= ((next - gap) & mask)) {
            map->entries[gap] = map->entries[next];
            gap = next;
        }
    }
    map->entries[gap].value = 0;
    map->count--;
}

void handle_map_set(struct handle_map *map, unsigned kind, uintptr_t handle, uintptr_t value)
{
    if (value ? 2 * map->count >= map->capacity && !grow(map) : !map->count)
        return;
    struct handle_entry *entry = probe(map, kind, handle);
    if (value) {
        map->count += !entry->value;
        *entry = (struct handle_entry){ handle, value, kind };
    } else if (entry->value) {
        remove_entry(map, entry);
    }
}
