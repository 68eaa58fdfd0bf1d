/* Many small objects that are freed together. A zeroed arena is empty. */
#pragma once

#include <stddef.h>

struct arena {
    struct arena_chunk *chunk;
    size_t used, size;
};

/* Zeroed, and aligned for any integer or pointer. */
__attribute__((returns_nonnull)) void *arena_allocate(struct arena *arena, size_t size);
/* The copy is followed by a NUL byte. */
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *bytes, size_t size);
/* NULL for NULL. */
const char *arena_text(struct arena *arena, const char *text);
/* Frees everything and leaves the arena empty. Works with SCOPED. */
void arena_clear(struct arena *arena);
