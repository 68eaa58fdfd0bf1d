#include "exact/caches.h"

size_t cache_memory(const struct cache_level *level)
{
    return level->size ? level->size / level->line * sizeof(uint64_t) : 0;
}

void *cache_start(struct cache *cache, const struct cache_level *level, void *memory)
{
    if (!level->size)
        return memory;
    uint64_t sets = level->size / level->line / level->ways;
    *cache = (struct cache){ memory, sets & (sets - 1) ? 0 : sets - 1, sets, level->ways,
                             (unsigned)__builtin_ctz(level->line) };
    return (char *)memory + cache_memory(level);
}
