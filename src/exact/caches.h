/* Set-associative caches that evict the least recently used line, and a prefetcher that follows strides. */
#pragma once

#include "ledger/exact_link.h"

#include <stdbool.h>

struct cache {
    uint64_t *tags;    /* Each set's lines, the most recent first. */
    uint64_t set_mask; /* 0 if the number of sets is no power of two. */
    uint64_t sets;
    unsigned ways, shift;
};

size_t cache_memory(const struct cache_level *level);
/* `memory` is zeroed. Returns what follows the cache's part of it. */
void *cache_start(struct cache *cache, const struct cache_level *level, void *memory);

/* Returns whether the address was there. Afterwards it is. */
static inline bool cache_touch(const struct cache *cache, uintptr_t address)
{
    uint64_t line = address >> cache->shift;
    uint64_t *set =
        cache->tags + (cache->set_mask ? line & cache->set_mask : line % cache->sets) * cache->ways;
    uint64_t displaced = line;
    for (unsigned way = 0; way < cache->ways; way++) {
        uint64_t here = set[way];
        set[way] = displaced;
        if (here == line)
            return true;
        displaced = here;
    }
    return false;
}

enum { PREFETCHER_BITS = 8 };

/* Like a real one, it remembers the last miss in each of some pages. */
struct prefetcher {
    struct stream {
        uint64_t line;
        int64_t stride;
    } streams[1 << PREFETCHER_BITS];
};

/* Tells it of a miss in the first level. Returns whether it had foreseen that. */
bool prefetcher_foresaw(struct prefetcher *prefetcher, uint64_t line, unsigned shift);
