#include "base/map.h"

#include "base/assertion.h"
#include "base/memory.h"

#include <stdlib.h>

static struct map_entry *probe(const struct map *map, uint64_t key)
{
    /* A free entry ends every search. */
    ASSERT(map->count < map->capacity && !(map->capacity & (map->capacity - 1)));
    size_t index = ((key ^ (key >> 32)) * 0x9e3779b97f4a7c15U) >> (64 - __builtin_ctzl(map->capacity));
    while (map->entries[index].value && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->entries = xcalloc(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value)
            *probe(map, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->capacity ? probe(map, key)->value : 0;
}

uint64_t *map_slot(struct map *map, uint64_t key)
{
    if (4 * map->count >= 3 * map->capacity)
        grow(map);
    struct map_entry *entry = probe(map, key);
    if (!entry->value) {
        entry->key = key;
        map->count++;
    }
    return &entry->value;
}

void map_clear(struct map *map)
{
    free(map->entries);
    *map = (struct map){ 0 };
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    if (!text)
        return hash_step(hash, 0);
    uint64_t sum = 0xcbf29ce484222325U;
    for (; *text; text++)
        sum = (sum ^ (unsigned char)*text) * 0x100000001b3U;
    return hash_step(hash, sum);
}
