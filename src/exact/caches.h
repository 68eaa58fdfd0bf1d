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

#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE bool move_to_front(uint64_t *set, unsigned ways, uint64_t line)
{
    uint64_t displaced = line;
#pragma GCC unroll 8
    for (unsigned way = 0; way < ways; way++) {
        uint64_t here = set[way];
        set[way] = displaced;
        if (here == line)
            return true;
        displaced = here;
    }
    return false;
}

/* Returns whether the address was there. Afterwards it is. */
ALWAYS_INLINE bool cache_touch(const struct cache *cache, uintptr_t address)
{
    uint64_t line = address >> cache->shift;
    uint64_t set = __builtin_expect(cache->set_mask != 0, 1) ? line & cache->set_mask : line % cache->sets;
    /* The usual number gets a loop that is unrolled in full. */
    if (__builtin_expect(cache->ways == 8, 1))
        return move_to_front(cache->tags + set * 8, 8, line);
    return move_to_front(cache->tags + set * cache->ways, cache->ways, line);
}

enum { PREFETCHER_BITS = 8, PAGE_SHIFT = 12 };

/* Like a real one, it remembers the last miss in each of some pages. */
struct prefetcher {
    struct stream {
        uint64_t line;
        int64_t stride;
    } streams[1 << PREFETCHER_BITS];
};

ALWAYS_INLINE struct stream *stream_of(struct prefetcher *prefetcher, uint64_t line, unsigned shift)
{
    return &prefetcher
                ->streams[(line << shift >> PAGE_SHIFT) * 0x9e3779b97f4a7c15U >> (64 - PREFETCHER_BITS)];
}

/* Tells it of a miss in the first level. Returns whether it had foreseen that. */
ALWAYS_INLINE bool prefetcher_foresaw(struct prefetcher *prefetcher, uint64_t line, unsigned shift)
{
    struct stream *stream = stream_of(prefetcher, line, shift);
    int64_t stride = (int64_t)(line - stream->line);
    uint64_t last_in_page = ((uint64_t)1 << PAGE_SHIFT >> shift) - 1;
    bool foreseen =
        stride == 1 || stride == -1 || (stride == stream->stride && (line ^ stream->line) <= last_in_page);
    /* A stream goes on into the next page. */
    if (!foreseen && !(line & last_in_page))
        foreseen = stream_of(prefetcher, line - 1, shift)->line == line - 1;
    else if (!foreseen && !(~line & last_in_page))
        foreseen = stream_of(prefetcher, line + 1, shift)->line == line + 1;
    *stream = (struct stream){ line, stride };
    return foreseen;
}
