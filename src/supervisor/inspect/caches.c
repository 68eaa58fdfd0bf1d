/* glibc keeps small freed chunks in lists, in which they still look as if in use: each arena's fast bins, and
 * each thread's cache. A thread's cache is itself a chunk, of counts and then of 64 lists. */
#include "supervisor/inspect/capture.h"

enum { WORD = 8, CACHE_LISTS = 64, LINK_KEY_SHIFT = 12, THREAD_DATA_REACH = 1 << 24 };

/* The counts were bytes before glibc 2.30. */
static const uint64_t count_sizes[] = { 2, 1 };

static struct captured_block *block_starting_at(struct capture *capture, uint64_t address, size_t *near)
{
    size_t found = capture_block_at(capture, address, *near);
    *near = found == SIZE_MAX ? *near : found;
    return found != SIZE_MAX && capture->blocks.items[found].start == address ? &capture->blocks.items[found]
                                                                              : NULL;
}

/* A link leads to `skew` bytes before a block. Since glibc 2.32 it is mixed with its own address. */
static bool free_list(struct capture *capture, uint64_t link, uint64_t skew)
{
    size_t near = 0;
    struct captured_block *block = block_starting_at(capture, link + skew, &near);
    for (uint64_t size = block ? block->size : 0; block && !block->is_free && block->size == size;) {
        block->is_free = true;
        uint64_t plain = block->first_word ^ block->start >> LINK_KEY_SHIFT;
        if (!plain || !block->first_word)
            return true;
        struct captured_block *next = block_starting_at(capture, plain + skew, &near);
        block = next ? next : block_starting_at(capture, block->first_word + skew, &near);
    }
    return false;
}

static const struct captured_word *first_word_from(const word_list *words, uint64_t address)
{
    size_t low = 0;
    for (size_t high = words->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (words->items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return words->items + low;
}

/* Where its lists start, or 0 if the block is no thread's cache. */
static uint64_t lists_of_cache(struct capture *capture, const struct captured_block *block)
{
    uint64_t lists = 0;
    for (size_t i = 0; i < COUNT_OF(count_sizes); i++)
        if (block->size == CACHE_LISTS * (count_sizes[i] + WORD) + WORD)
            lists = block->start + CACHE_LISTS * count_sizes[i];
    const struct captured_word *end = capture->in_blocks.items + capture->in_blocks.count;
    for (const struct captured_word *word = lists ? first_word_from(&capture->in_blocks, lists) : end;
         word < end && word->address < lists + (uint64_t)CACHE_LISTS * WORD; word++) {
        const struct captured_block *first = block_starting_at(capture, word->value, &(size_t){ 0 });
        if (!first || first->size + WORD != SMALLEST_CHUNK + (word->address - lists) / WORD * CHUNK_HEADER)
            return 0;
    }
    return lists;
}

static bool free_cache(struct capture *capture, struct captured_block *cache, uint64_t lists)
{
    bool is_sound = true;
    const struct captured_word *end = capture->in_blocks.items + capture->in_blocks.count;
    for (const struct captured_word *word = first_word_from(&capture->in_blocks, lists);
         word < end && word->address < lists + (uint64_t)CACHE_LISTS * WORD; word++)
        is_sound &= free_list(capture, word->value, 0);
    cache->is_free = true;
    return is_sound;
}

/* libc's thread-local variables lie below the thread pointer, and one of them points to the cache. They are
 * in a block if the program gave the thread its stack. Returns how many caches there are, or -1 for a bad
 * one. */
static int free_caches_in(struct capture *capture, const word_list *words,
                          const struct subject_thread *thread)
{
    const struct subject_region *region = subject_region_at(capture->subject, thread->thread_pointer);
    uint64_t stack = thread_stack_start(thread);
    for (const struct captured_word *word = first_word_from(words, thread->thread_pointer);
         region && word > words->items;) {
        word--;
        if (word->address < region->start || thread->thread_pointer - word->address > THREAD_DATA_REACH ||
            (stack < thread->thread_pointer && word->address < stack))
            break;
        struct captured_block *block = block_starting_at(capture, word->value, &(size_t){ 0 });
        uint64_t lists = block && !block->is_free ? lists_of_cache(capture, block) : 0;
        if (lists)
            return free_cache(capture, block, lists) ? 1 : -1;
    }
    return 0;
}

/* After a fork, the caches of the parent's other threads remain, and so do the pointers to them. One that has
 * a list is told by that. */
static void free_abandoned_caches(struct capture *capture)
{
    VECTOR_EACH (block, &capture->blocks) {
        uint64_t lists = block->is_free ? 0 : lists_of_cache(capture, block);
        const struct captured_word *word = lists ? first_word_from(&capture->in_blocks, lists) : NULL;
        if (!word || word == capture->in_blocks.items + capture->in_blocks.count ||
            word->address >= block->start + block->size - WORD)
            continue;
        /* Its first chunk's link is mixed, which a program's own data would not be. */
        const struct captured_block *first = block_starting_at(capture, word->value, &(size_t){ 0 });
        uint64_t plain = first ? first->first_word ^ first->start >> LINK_KEY_SHIFT : 1;
        if (!plain || block_starting_at(capture, plain, &(size_t){ 0 }))
            free_cache(capture, block, lists);
    }
}

struct error *capture_drop_cached(struct capture *capture)
{
    /* The searches work with pointers into these, which an empty vector does not have. */
    VECTOR_RESERVE(&capture->in_roots, 1);
    VECTOR_RESERVE(&capture->in_blocks, 1);
    VECTOR_EACH (first, &capture->arenas.fast_bins)
        if (!free_list(capture, *first, CHUNK_HEADER))
            return arenas_unreadable("the list of free chunks", *first);
    int caches = 0;
    VECTOR_EACH (thread, &capture->subject->threads) {
        int found = free_caches_in(capture, &capture->in_roots, thread);
        found = found ? found : free_caches_in(capture, &capture->in_blocks, thread);
        if (found < 0)
            return arenas_unreadable("the cache of the thread whose data is", thread->thread_pointer);
        caches += found;
    }
    if (!caches && capture->blocks.count)
        return error_new(
            "its threads' caches of free chunks have a layout that memloupe does not know; it knows "
            "glibc 2.27 to 2.41");
    free_abandoned_caches(capture);
    size_t kept = 0;
    VECTOR_EACH (block, &capture->blocks)
        if (!block->is_free)
            capture->blocks.items[kept++] = *block;
    capture->blocks.count = kept;
    return NULL;
}
