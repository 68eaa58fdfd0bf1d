#include "supervisor/inspect/capture.h"

#include "base/scoped.h"

enum {
    WORD = 8,
    STACK_POINTER = 7,
    RED_ZONE = 128,
    LONGEST_STACK = 1 << 20,
    SLICE_BITS = 26,
    SLICES = 1 << 21
};

struct walk {
    struct capture *capture;
    const struct subject *subject;
    struct window window;
    const struct subject_region *region;
    uint8_t *slices; /* A bit for each 64 MiB of addresses in which there may be a block. */
    uint64_t mapped_size;
    bool is_unsure;
};

uint64_t thread_stack_start(const struct subject_thread *thread)
{
    return (thread->registers[STACK_POINTER] - RED_ZONE) / WORD * WORD;
}

static bool is_plain_memory(const struct subject_region *region)
{
    return !region->path || strcmp(region->path, "[heap]") == 0 ||
           text_starts_with(region->path, "/anon_hugepage");
}

static inline bool may_be_pointer(const struct walk *walk, uint64_t word)
{
    uint64_t slice = word >> SLICE_BITS;
    return slice < SLICES && walk->slices[slice / 8] >> slice % 8 & 1 &&
           word >= walk->subject->regions.items->start;
}

/* A heap may lie in several regions, as when the program has protected a page of it. */
static inline uint64_t read_word(struct walk *walk, uint64_t address)
{
    if (address - walk->region->start >= walk->region->end - walk->region->start) {
        const struct subject_region *region = subject_region_at(walk->subject, address);
        if (!region)
            return 0;
        walk->region = region;
    }
    return window_word(&walk->window, walk->region, address);
}

/* The same for a word that may be far ahead, without leaving the place. */
static inline uint64_t peek_word(struct walk *walk, uint64_t address)
{
    const struct window *window = &walk->window;
    if (address - window->start < window->end - window->start)
        return window->words[(address - window->start) / WORD];
    return subject_word(walk->subject, address);
}

static inline void take_words(struct walk *walk, uint64_t start, uint64_t end, word_list *list)
{
    struct window *window = &walk->window;
    while (start < end) {
        read_word(walk, start);
        if (window->end <= start)
            return;
        uint64_t stop = end < window->end ? end : window->end;
        for (; start >= window->start && start < stop; start += WORD) {
            uint64_t word = window->words[(start - window->start) / WORD];
            if (may_be_pointer(walk, word))
                VECTOR_PUSH(list, (struct captured_word){ start, word });
        }
        start = stop;
    }
}

static inline void take_block(struct walk *walk, struct captured_block block)
{
    block.first_word = read_word(walk, block.start);
    VECTOR_PUSH(&walk->capture->blocks, block);
    take_words(walk, block.start, block.start + block.size, &walk->capture->in_blocks);
}

/* A chunk in use also has the first word of the next, which says in a flag that this one is. A full heap ends
 * in a chunk or two that are too small to be real. */
static struct error *walk_heap(struct walk *walk, const struct arena_heap *heap)
{
    uint64_t end = heap->top ? heap->top : heap->end - CHUNK_HEADER;
    uint64_t chunk = heap->first_chunk;
    for (uint64_t size; chunk < end; chunk += size) {
        size = read_word(walk, chunk + WORD) & ~(uint64_t)CHUNK_FLAGS;
        if (!heap->top && size < SMALLEST_CHUNK && end - chunk <= SMALLEST_CHUNK)
            return NULL;
        if (size < SMALLEST_CHUNK || size % CHUNK_HEADER || size > end - chunk)
            return arenas_unreadable("the chunk", chunk);
        if (peek_word(walk, chunk + size + WORD) & CHUNK_PREVIOUS_IN_USE)
            take_block(walk, (struct captured_block){ chunk + CHUNK_HEADER, size - WORD,
                                                      .is_unsure = heap->is_busy || walk->is_unsure });
        else if (peek_word(walk, chunk + size) != size)
            return arenas_unreadable("the free chunk", chunk);
    }
    return chunk == end ? NULL : arenas_unreadable("the heap", heap->start);
}

/* Returns its size, or 0 if the page starts no mapping of glibc's. For an aligned block, the header is
 * repeated further in, with its distance from the first. */
static uint64_t take_mapped_chunk(struct walk *walk, uint64_t page)
{
    uint64_t size = read_word(walk, page + WORD) - CHUNK_IS_MAPPED;
    const struct subject_region *last = size ? subject_region_at(walk->subject, page + size - 1) : NULL;
    if (read_word(walk, page) || size % walk->subject->page_size ||
        size > walk->capture->arenas.mapped_size || !last)
        return 0;
    uint64_t chunk = page;
    for (uint64_t alignment = SMALLEST_CHUNK; chunk == page && alignment < size; alignment *= 2) {
        for (uint64_t skipped = 1; skipped <= 2; skipped++) {
            uint64_t inner = (page / alignment + skipped) * alignment - CHUNK_HEADER;
            if (inner < page + size && peek_word(walk, inner) == inner - page &&
                peek_word(walk, inner + WORD) == ((page + size - inner) | CHUNK_IS_MAPPED))
                chunk = inner;
        }
    }
    take_block(walk, (struct captured_block){ chunk + CHUNK_HEADER, page + size - chunk - CHUNK_HEADER,
                                              .is_mapped = true });
    walk->mapped_size += size;
    return size;
}

/* The first arena points at free chunks, and what lies below a stack pointer is stale. Without a guard page
 * below it, a stack may share its mapping with other things. */
static uint64_t first_root_in(const struct walk *walk, const struct subject_region *region)
{
    const struct subject_region *before = region > walk->subject->regions.items ? region - 1 : NULL;
    bool is_only_stack = (region->path && strcmp(region->path, "[stack]") == 0) ||
                         (before && before->end == region->start && !before->is_writable && !before->path &&
                          before->end - before->start <= LONGEST_STACK);
    uint64_t first = region->end;
    VECTOR_EACH (thread, &walk->subject->threads) {
        uint64_t start = thread_stack_start(thread);
        bool is_main_in_core = !walk->subject->tracee && thread->tid == walk->subject->pid &&
                               (!before || before->end < region->start);
        if (start >= region->start && start < first && (is_only_stack || is_main_in_core))
            first = start;
    }
    return first < region->end ? first : region->start;
}

static void take_roots(struct walk *walk, uint64_t start, uint64_t end)
{
    uint64_t arena = walk->capture->arenas.main;
    bool has_arena = arena < end && arena + ARENA_SIZE > start;
    take_words(walk, start, has_arena ? arena : end, &walk->capture->in_roots);
    if (has_arena)
        take_words(walk, arena + ARENA_SIZE, end, &walk->capture->in_roots);
}

/* Returns where it has got to, which may be past the end. */
static uint64_t walk_outside_heaps(struct walk *walk, const struct subject_region *region, uint64_t at,
                                   uint64_t end)
{
    size_t page_size = walk->subject->page_size;
    while (at < end) {
        walk->region = region;
        if (!region_is_written(walk->subject, region, at)) {
            window_move(&walk->window, region, at);
            at = walk->window.end < end ? walk->window.end : end;
            continue;
        }
        uint64_t mapped = at % page_size || !is_plain_memory(region) ? 0 : take_mapped_chunk(walk, at);
        uint64_t next = (at / page_size + 1) * page_size;
        if (!mapped)
            take_roots(walk, at, next < end ? next : end);
        at = mapped ? at + mapped : next < end ? next : end;
    }
    return at;
}

static struct error *walk_regions(struct walk *walk)
{
    const struct arenas *arenas = &walk->capture->arenas;
    size_t next_heap = 0;
    uint64_t at = 0;
    VECTOR_EACH (region, &walk->subject->regions) {
        uint64_t first = region->written ? first_root_in(walk, region) : region->end;
        for (at = at > first ? at : first; at < region->end;) {
            const struct arena_heap *heap =
                next_heap < arenas->heaps.count ? &arenas->heaps.items[next_heap] : NULL;
            if (!heap || heap->start > at) {
                at = walk_outside_heaps(walk, region, at,
                                        heap && heap->start < region->end ? heap->start : region->end);
                continue;
            }
            walk->region = region;
            struct error *error =
                heap->start == at ? walk_heap(walk, heap) : arenas_unreadable("the heap", heap->start);
            if (error)
                return error;
            at = heap->end;
            next_heap++;
        }
    }
    return next_heap < arenas->heaps.count
               ? arenas_unreadable("the heap", arenas->heaps.items[next_heap].start)
               : NULL;
}

static void copy_stacks(struct capture *capture)
{
    VECTOR_EACH (thread, &capture->subject->threads) {
        struct captured_stack stack = { .start = thread_stack_start(thread) };
        const struct subject_region *region = subject_region_at(capture->subject, stack.start);
        stack.size = !region                                     ? 0
                     : region->end - stack.start < LONGEST_STACK ? region->end - stack.start
                                                                 : LONGEST_STACK;
        stack.words = xmalloc(stack.size + 1);
        if (!subject_read(capture->subject, stack.start, stack.words, stack.size))
            stack.size = 0;
        VECTOR_PUSH(&capture->stacks, stack);
    }
}

struct error *capture_take(struct capture *capture, bool is_unsure)
{
    struct subject *subject = capture->subject;
    SCOPED(drop_memory) uint8_t *slices = xcalloc(SLICES / 8, 1);
    VECTOR_EACH (region, &subject->regions) {
        subject_find_written(subject, region);
        for (uint64_t slice = region->start >> SLICE_BITS;
             region->written && is_plain_memory(region) && slice <= (region->end - 1) >> SLICE_BITS &&
             slice < SLICES;
             slice++)
            slices[slice / 8] |= (uint8_t)(1 << slice % 8);
    }
    struct walk walk = { capture, subject, { .subject = subject }, .slices = slices, .is_unsure = is_unsure };
    struct error *error = walk_regions(&walk);
    drop_window(&walk.window);
    copy_stacks(capture);
    /* If glibc's count differs, one of them is no chunk, or is being mapped or unmapped. */
    VECTOR_EACH (block, &capture->blocks)
        if (block->is_mapped && walk.mapped_size != capture->arenas.mapped_size)
            block->is_unsure = true;
    return error;
}

size_t capture_block_at(const struct capture *capture, uint64_t address, size_t near)
{
    const struct captured_block *blocks = capture->blocks.items;
    size_t count = capture->blocks.count;
    if (!count || address < blocks->start)
        return SIZE_MAX;
    size_t low = near < count ? near : 0;
    size_t high = low + 1;
    for (size_t step = 1; blocks[low].start > address; step *= 4) {
        high = low;
        low = low > step ? low - step : 0;
    }
    for (size_t step = 1; high < count && blocks[high].start <= address; step *= 4) {
        low = high;
        high = count - high > step ? high + step : count;
    }
    for (size_t left = high - low; left > 1; left -= left / 2)
        low += blocks[low + left / 2].start <= address ? left / 2 : 0;
    return address - blocks[low].start < blocks[low].size ? low : SIZE_MAX;
}

void drop_capture(struct capture *capture)
{
    drop_arenas(&capture->arenas);
    free(capture->blocks.items);
    free(capture->in_blocks.items);
    free(capture->in_roots.items);
    VECTOR_EACH (stack, &capture->stacks)
        free(stack->words);
    free(capture->stacks.items);
    *capture = (struct capture){ .subject = capture->subject };
}
