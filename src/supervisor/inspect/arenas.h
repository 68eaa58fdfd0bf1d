/* Finds glibc's arenas by their shape, with no symbols, so it works in a stripped static program too.
 *
 * An arena's memory is a series of chunks, each of which starts with its size. The first arena has that
 * memory after the program's data; every other has heaps that are aligned to the most that they can grow to.
 * The layouts are those of glibc 2.27 to 2.41, and anything else is refused. */
#pragma once

#include "supervisor/inspect/subject.h"

enum {
    CHUNK_HEADER = 16,
    CHUNK_PREVIOUS_IN_USE = 1,
    CHUNK_IS_MAPPED = 2,
    CHUNK_FLAGS = 7,
    SMALLEST_CHUNK = 32,
    ARENA_SIZE = 2200,
};

struct arena_heap {
    uint64_t start, end; /* With the arena's own records. */
    uint64_t first_chunk;
    uint64_t top; /* The chunk of all that is left; 0 in a heap that is full. */
    bool is_main;
    bool is_busy; /* A thread is changing the arena. */
};

/* Works with SCOPED(drop_arenas). */
struct arenas {
    uint64_t main;
    VECTOR(struct arena_heap) heaps; /* In order. */
    VECTOR(uint64_t) fast_bins;      /* The first chunk of each. Those in them look as if in use. */
    uint64_t mapped_size;            /* Of the chunks that are mappings of their own. */
    bool is_busy;
};

/* error_number() is EAGAIN if they may make sense a moment later. */
struct error *arenas_find(struct subject *subject, struct arenas *arenas);
void drop_arenas(struct arenas *arenas);
/* NULL if the address is in none. */
const struct arena_heap *arenas_heap_at(const struct arenas *arenas, uint64_t address);
/* For a heap that makes no sense. */
struct error *arenas_unreadable(const char *part, uint64_t address);
