#include "supervisor/inspect/arenas.h"

#include "base/scoped.h"
#include "base/sort.h"

#include <errno.h>
#include <inttypes.h>

enum {
    WORD = 8,
    FAST_BINS = 10,
    BIN_WORDS = 254,
    MOST_ARENAS = 1 << 14,
    MOST_HEAPS = 1 << 20,
    NOT_CONTIGUOUS = 2
};

/* glibc's struct malloc_state. */
struct arena_state {
    int32_t lock, flags, has_fast_chunks;
    uint64_t fast_bins[FAST_BINS];
    uint64_t top, last_remainder;
    uint64_t bins[BIN_WORDS];
    uint32_t bin_map[4];
    uint64_t next, next_free, threads, system_size, most_system_size;
};

_Static_assert(sizeof(struct arena_state) == ARENA_SIZE, "as in glibc");

/* How its struct heap_info starts. */
struct heap_header {
    uint64_t arena, previous, size, accessible_size;
};

struct error *arenas_unreadable(const char *part, uint64_t address)
{
    return error_with_number(EAGAIN,
                             "%s at 0x%" PRIx64
                             " makes no sense, so the heap is damaged, was in the middle of a change, "
                             "or has a layout that memloupe does not know",
                             part, address);
}

/* The last bin is never used, and an empty one points to 16 bytes before itself. */
static bool is_arena(const struct subject *subject, uint64_t address, struct arena_state *state)
{
    uint64_t last_bin = address + offsetof(struct arena_state, bins[BIN_WORDS - 2]);
    return subject_read(subject, address, state, sizeof *state) &&
           state->bins[BIN_WORDS - 2] == last_bin - CHUNK_HEADER &&
           state->bins[BIN_WORDS - 1] == last_bin - CHUNK_HEADER;
}

static bool is_on_ring(const struct subject *subject, uint64_t address)
{
    struct arena_state state = { .next = address };
    for (int i = 0; i < MOST_ARENAS && is_arena(subject, state.next, &state); i++)
        if (state.next == address)
            return true;
    return false;
}

/* Calls back for each word of the data of programs and libraries, until it returns true. */
static bool search_data(struct subject *subject, const struct subject_region *only,
                        bool (*is_it)(const struct subject *, uint64_t address, uint64_t word, void *),
                        void *context)
{
    SCOPED(drop_window) struct window window = { .subject = subject };
    VECTOR_EACH (region, &subject->regions) {
        if (only ? region != only
                 : !region->is_writable || region->is_shared || !region->path || *region->path != '/')
            continue;
        subject_find_written(subject, region);
        for (uint64_t at = region->start; region->written && at < region->end; at = window.end)
            for (bool is_there = window_move(&window, region, at); is_there && at < window.end; at += WORD)
                if (is_it(subject, at, window.words[(at - window.start) / WORD], context))
                    return true;
    }
    return false;
}

/* A second copy of glibc, as from dlmopen, has an arena too, but does not get the break. */
static bool take_main_arena(const struct subject *subject, uint64_t address, uint64_t word, void *found)
{
    uint64_t arena = address - offsetof(struct arena_state, bins[BIN_WORDS - 2]);
    struct arena_state state;
    if (word != address - CHUNK_HEADER || !is_arena(subject, arena, &state) || !is_on_ring(subject, arena))
        return false;
    *(uint64_t *)found = arena;
    return !(state.flags & NOT_CONTIGUOUS);
}

struct parameters {
    uint64_t heap_start, mapped_size;
};

/* glibc's settings have the size of all mapped chunks two words before the start of the first heap. */
static bool take_parameters(const struct subject *subject, uint64_t address, uint64_t word, void *context)
{
    struct parameters *parameters = context;
    if (word != parameters->heap_start)
        return false;
    parameters->mapped_size = subject_word(subject, address - (uint64_t)2 * WORD);
    return parameters->mapped_size % subject->page_size == 0 &&
           parameters->mapped_size <= subject_word(subject, address - WORD);
}

static uint64_t align_chunk(uint64_t address)
{
    return (address + CHUNK_HEADER - 1) / CHUNK_HEADER * CHUNK_HEADER;
}

static struct error *add_main_heap(struct subject *subject, struct arenas *arenas,
                                   const struct arena_state *state)
{
    if (state->flags & NOT_CONTIGUOUS)
        return error_new("glibc's first heap is in several pieces, which memloupe cannot walk");
    uint64_t end = state->top + (subject_word(subject, state->top + WORD) & ~(uint64_t)CHUNK_FLAGS);
    struct parameters parameters = { .heap_start = end - state->system_size };
    if (!state->system_size)
        return NULL;
    if (!search_data(subject, subject_region_at(subject, arenas->main), take_parameters, &parameters) ||
        parameters.heap_start > state->top)
        return arenas_unreadable("the first arena", arenas->main);
    arenas->mapped_size = parameters.mapped_size;
    VECTOR_PUSH(&arenas->heaps,
                (struct arena_heap){ parameters.heap_start / WORD * WORD, end,
                                     align_chunk(parameters.heap_start), state->top, true, state->lock });
    return NULL;
}

static struct error *add_thread_heaps(const struct subject *subject, struct arenas *arenas, uint64_t arena,
                                      const struct arena_state *state)
{
    /* 64 MiB, or four huge pages under glibc.malloc.hugetlb=2. */
    static const uint64_t alignments[] = { 64 << 20, 8 << 20, UINT64_C(4) << 30 };
    uint64_t start = 0;
    for (size_t i = 0; !start && i < COUNT_OF(alignments); i++)
        if (subject_word(subject, state->top / alignments[i] * alignments[i]) == arena)
            start = state->top / alignments[i] * alignments[i];
    /* The arena follows the header of its first heap, whose size differs between versions. */
    uint64_t header_size = arena % subject->page_size;
    struct heap_header header;
    for (uint64_t top = state->top;; start = header.previous, top = 0) {
        if (!subject_read(subject, start, &header, sizeof header) || header.arena != arena ||
            header.size > header.accessible_size || header.size >> 40 || arenas->heaps.count == MOST_HEAPS)
            return arenas_unreadable("an arena", arena);
        uint64_t first = start + header_size + (header.previous ? 0 : ARENA_SIZE);
        VECTOR_PUSH(&arenas->heaps, (struct arena_heap){ start, start + header.size, align_chunk(first), top,
                                                         false, state->lock });
        if (!header.previous)
            return NULL;
    }
}

static int compare_heaps(const void *first, const void *second)
{
    return compare_numbers(((const struct arena_heap *)first)->start,
                           ((const struct arena_heap *)second)->start);
}

struct error *arenas_find(struct subject *subject, struct arenas *arenas)
{
    search_data(subject, NULL, take_main_arena, &arenas->main);
    if (!arenas->main)
        return error_new(
            "it has no heap of glibc 2.27 to 2.41: it has another C library or version, or has never called "
            "glibc's malloc");
    struct arena_state state = { .next = arenas->main };
    for (int count = 0; !count || state.next != arenas->main; count++) {
        uint64_t arena = state.next;
        if (count == MOST_ARENAS || !is_arena(subject, arena, &state))
            return arenas_unreadable("an arena", arena);
        arenas->is_busy |= state.lock != 0;
        for (size_t i = 0; i < FAST_BINS; i++)
            if (state.fast_bins[i])
                VECTOR_PUSH(&arenas->fast_bins, state.fast_bins[i]);
        struct error *error =
            count ? add_thread_heaps(subject, arenas, arena, &state) : add_main_heap(subject, arenas, &state);
        if (error)
            return error;
    }
    VECTOR_SORT(&arenas->heaps, compare_heaps);
    for (size_t i = 1; i < arenas->heaps.count; i++)
        if (arenas->heaps.items[i].start < arenas->heaps.items[i - 1].end)
            return arenas_unreadable("a heap", arenas->heaps.items[i].start);
    return NULL;
}

static int compare_with_heap(const void *address, const void *item)
{
    const struct arena_heap *heap = item;
    return (*(const uint64_t *)address >= heap->end) - (*(const uint64_t *)address < heap->start);
}

const struct arena_heap *arenas_heap_at(const struct arenas *arenas, uint64_t address)
{
    return arenas->heaps.count ? bsearch(&address, arenas->heaps.items, arenas->heaps.count,
                                         sizeof *arenas->heaps.items, compare_with_heap)
                               : NULL;
}

void drop_arenas(struct arenas *arenas)
{
    free(arenas->heaps.items);
    free(arenas->fast_bins.items);
    *arenas = (struct arenas){ 0 };
}
