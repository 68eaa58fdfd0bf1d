#include "runtime/memory/bins.h"

#include "runtime/core/pages.h"
#include "runtime/memory/arenas.h"
#include "runtime/memory/guard.h"

/* See struct malloc_state and struct malloc_chunk in glibc's malloc/malloc.c. */
enum { BEFORE_POINTERS = 128, BIN_MAP = 16, ARENA_SIZE = 2304, MOST_ARENAS = 4096, FLAGS = 7 };

struct chunk {
    size_t previous_size, size;
    uintptr_t next, previous;
};

/* Its first word is the last of the block before it. */
static void visit_chunk(uintptr_t address, const struct chunk *chunk, void (*visit)(struct range))
{
    visit((struct range){ address + sizeof chunk->previous_size, address + (chunk->size & ~(size_t)FLAGS) });
}

/* A bin is the two links of a chunk that does not exist. A list that is not whole ends the walk. */
static void each_in_bin(uintptr_t bin, void (*visit)(struct range))
{
    uintptr_t head = bin - offsetof(struct chunk, next);
    struct chunk chunk;
    for (uintptr_t previous = head, at = word_at(bin);
         at != head && guard_copy(&chunk, at, sizeof chunk) && chunk.previous == previous;
         previous = at, at = chunk.next) {
        size_t size = chunk.size & ~(size_t)FLAGS;
        size_t repeated = 0;
        if (guard_copy(&repeated, at + size, sizeof repeated) && repeated == size)
            visit_chunk(at, &chunk, visit);
    }
}

void bins_each_free_chunk(struct range pointers, void (*visit)(struct range))
{
    uintptr_t first = pointers.start;
    for (size_t count = 0; pointers.end && count < MOST_ARENAS; count++) {
        visit(pointers);
        struct chunk top;
        uintptr_t top_address = word_at(pointers.start);
        if (top_address - pointers.start > ARENA_SIZE &&
            guard_copy(&top, top_address, offsetof(struct chunk, next)))
            visit_chunk(top_address, &top, visit);
        for (uintptr_t bin = pointers.start + 2 * sizeof bin; bin < pointers.end; bin += 2 * sizeof bin)
            each_in_bin(bin, visit);
        uintptr_t next = word_at(pointers.end + BIN_MAP);
        if (first - next <= BEFORE_POINTERS || next % sizeof next || !address_is_readable(next))
            return;
        pointers = arenas_find_first((struct range){ next, next + ARENA_SIZE });
    }
}
