#include "base/arena.h"

#include "base/assertion.h"
#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_SIZE = 16 * 1024 };

struct arena_chunk {
    struct arena_chunk *previous;
    uint64_t words[];
};

void *arena_allocate(struct arena *arena, size_t size)
{
    size = (size + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
    if (!arena->chunk || size > arena->size - arena->used) {
        arena->size = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        arena->used = 0;
        struct arena_chunk *chunk = xmalloc(sizeof *chunk + arena->size);
        chunk->previous = arena->chunk;
        arena->chunk = chunk;
    }
    ASSERT(arena->used + size <= arena->size);
    char *object = (char *)arena->chunk->words + arena->used;
    arena->used += size;
    return memset(object, 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

const char *arena_text(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

void arena_clear(struct arena *arena)
{
    while (arena->chunk) {
        struct arena_chunk *previous = arena->chunk->previous;
        free(arena->chunk);
        arena->chunk = previous;
    }
    *arena = (struct arena){ 0 };
}
