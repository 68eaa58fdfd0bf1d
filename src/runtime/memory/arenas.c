#include "runtime/memory/arenas.h"

#include "freestanding/kernel.h"
#include "runtime/core/pages.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/linked.h"
#include "runtime/loader/linking.h"
#include "runtime/memory/guard.h"
#include "runtime/memory/mappings.h"

/* glibc's arenas other than the first grow in heaps, each aligned to the most that it can grow to. That is
 * 64 MiB, or four huge pages under glibc.malloc.hugetlb=2. */
enum { LEAST_HEAP_ALIGNMENT = 4 * HUGE_PAGE, ARENA_OFFSET_LIMIT = 128 };

/* What a heap starts with. The first heap of an arena has the arena itself next. */
struct arena_heap {
    uintptr_t arena;
    uintptr_t previous;
    size_t size;
    size_t accessible_size;
};

static bool is_heap(uintptr_t start, const struct arena_heap *heap)
{
    uintptr_t first_heap = align_down(heap->arena, LEAST_HEAP_ALIGNMENT);
    bool is_first = first_heap == start;
    return first_heap && heap->arena - first_heap - sizeof *heap < ARENA_OFFSET_LIMIT &&
           heap->previous % LEAST_HEAP_ALIGNMENT == 0 && is_first == !heap->previous && heap->size &&
           heap->size <= heap->accessible_size && heap->accessible_size <= (start & -start);
}

/* Where an arena keeps its top chunk differs between versions, but no other chunk ends with the heap. */
static uintptr_t find_top(uintptr_t start, const struct arena_heap *heap)
{
    enum { WORDS_TO_TOP = 16, FLAGS = 7 };
    uintptr_t words[WORDS_TO_TOP] = { 0 };
    guard_copy(words, heap->arena, sizeof words);
    for (const uintptr_t *chunk = words; chunk < words + WORDS_TO_TOP; chunk++) {
        size_t size;
        if (*chunk - start < heap->size && guard_copy(&size, *chunk + sizeof size, sizeof size) &&
            *chunk + (size & ~(size_t)FLAGS) == start + heap->size)
            return *chunk;
    }
    return start + heap->accessible_size;
}

static void each_heap(void (*visit)(uintptr_t start, const struct arena_heap *, void *), void *context)
{
    const struct mapping *mappings;
    for (size_t i = 0; !linked.has_older_blocks && i < mappings_all(&mappings); i++) {
        if (mappings[i].kind != MAPPING_ANONYMOUS || !mappings[i].writable)
            continue;
        for (uintptr_t start = align_up(mappings[i].range.start, LEAST_HEAP_ALIGNMENT);
             start < mappings[i].range.end; start += LEAST_HEAP_ALIGNMENT) {
            struct arena_heap heap;
            if (block_map_shadow(start, false) && guard_copy(&heap, start, sizeof heap) &&
                is_heap(start, &heap))
                visit(start, &heap, context);
        }
    }
}

static void visit_range(uintptr_t start, const struct arena_heap *heap, void *visit)
{
    (*(void (**)(struct range))visit)((struct range){ start, start + heap->accessible_size });
}

static void visit_thread_heap(uintptr_t start, const struct arena_heap *heap, void *visit)
{
    (*(void (**)(const struct thread_heap *))visit)(&(struct thread_heap){
        { start, start + heap->accessible_size }, find_top(start, heap), !heap->previous });
}

void arenas_each_thread_heap(void (*visit)(const struct thread_heap *))
{
    each_heap(visit_thread_heap, &visit);
}

bool arenas_own_break(void)
{
    return (allocator.kind->has_chunks || allocator.kind->has_own_library) && !allocator.hidden_by_program &&
           !linked.has_older_blocks;
}

void arenas_each(void (*visit)(struct range))
{
    uintptr_t end_of_break = (uintptr_t)syscall(SYS_brk, 0);
    if (arenas_own_break())
        visit((struct range){ allocator.first_break, end_of_break });
    const struct mapping *mappings;
    /* A static glibc has put the first thread's storage at its start, before we came. */
    for (size_t i = 0; !MEMLOUPE_INJECTED && i < mappings_all(&mappings); i++) {
        /* Its neighbours on either side may be listed as part of it. */
        struct range own = { greater(mappings[i].range.start, linking_extent(linking_program()).end),
                             lesser(mappings[i].range.end, end_of_break) };
        if (mappings[i].kind == MAPPING_BREAK && arenas_own_break() && own.start < own.end)
            visit(own);
    }
    each_heap(visit_range, &visit);
    const struct list *ranges = allocator_mappings();
    for (size_t i = 0; i < ranges->count; i++)
        visit(((const struct range *)ranges->items)[i]);
}

/* An empty bin has two pointers to 16 bytes before itself, and the last bin is never used. The top chunk and
 * the last remainder come before the bins. */
struct range arenas_find_first(struct range variables)
{
    enum { POINTERS = 2 + 2 * 127, BIN = 2 * sizeof(uintptr_t) };
    for (uintptr_t end = variables.end; end - variables.start >= BIN; end -= sizeof end)
        if (word_at(end - BIN) == end - BIN - BIN && word_at(end - sizeof end) == end - BIN - BIN)
            return (struct range){ end - POINTERS * sizeof end, end };
    return (struct range){ 0 };
}

uintptr_t arenas_skip_free_chunks(const struct block *block, uintptr_t limit)
{
    enum { HEADER = 16, SIZE_OFFSET = 8, SMALLEST = 32, PREVIOUS_IN_USE = 1 };
    uintptr_t end = block->start + block->size;
    if (!allocator.kind->has_chunks || !arenas_own_break() || allocator.placement.end || linked.secondary)
        return end;
    size_t size;
    for (uintptr_t chunk = block->start - HEADER; guard_copy(&size, chunk + SIZE_OFFSET, sizeof size);) {
        /* Any other flag means a mapping of its own, or another arena. */
        size &= ~(size_t)PREVIOUS_IN_USE;
        if (size < SMALLEST || size % HEADER || size > limit - chunk)
            break;
        end = greater(end, chunk += size);
        struct block next;
        /* The mapping may end at any page, and the program's own follow it. */
        if (chunk % page_size == 0 || block_map_find(chunk + HEADER, &next))
            break;
    }
    return end;
}
