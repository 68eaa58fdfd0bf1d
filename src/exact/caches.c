#include "exact/caches.h"

enum { PAGE_SHIFT = 12 };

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

static struct stream *stream_of(struct prefetcher *prefetcher, uint64_t line, unsigned shift)
{
    return &prefetcher
                ->streams[(line << shift >> PAGE_SHIFT) * 0x9e3779b97f4a7c15U >> (64 - PREFETCHER_BITS)];
}

bool prefetcher_foresaw(struct prefetcher *prefetcher, uint64_t line, unsigned shift)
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
