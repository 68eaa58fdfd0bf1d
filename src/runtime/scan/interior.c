#include "runtime/scan/interior.h"

#include "runtime/libc/allocator.h"
#include "runtime/memory/guard.h"
#include "runtime/memory/mappings.h"

#define WORD sizeof(uintptr_t)

/* glibc's top and bins point at a chunk's header, which begins in the last word of the block before it. */
static bool is_next_chunk(const struct block *block, size_t offset, uintptr_t source)
{
    return allocator_is_glibcs_data(source) && offset % (2 * WORD) == 0 && offset >= 2 * WORD &&
           block->size - offset <= WORD;
}

/* The element count that new[] keeps before the array, padded to the elements' alignment. The same test finds
 * a length in bytes before a string, as SQLite keeps one. */
static bool follows_count(const struct block *block, size_t offset)
{
    bool is_array = slot_family(*block->slot) == FAMILY_NEW_ARRAY;
    if (offset != WORD && !(is_array && offset > WORD && !(offset & (offset - 1))))
        return false;
    size_t count = word_at(block->start + offset - WORD);
    size_t rest = block->size - offset;
    return count ? rest && rest % count == 0 : !rest;
}

/* libstdc++'s reference-counted string: length, capacity and count come before the characters. */
static bool follows_string_header(const struct block *block, size_t offset)
{
    if (offset != 3 * WORD)
        return false;
    size_t capacity = word_at(block->start + WORD);
    return word_at(block->start) <= capacity && offset + capacity + 1 == block->size;
}

/* In the Itanium ABI, two words before where a vtable pointer points is the distance back to the whole
 * object. */
static bool has_vtable_at(const struct block *block, size_t offset, size_t distance)
{
    uintptr_t vtable = word_at(block->start + offset);
    const struct mapping *mapping = vtable % WORD ? NULL : mapping_at(vtable - 2 * WORD);
    return mapping && mapping->kind == MAPPING_FILE && mapping->readable &&
           word_at(vtable - 2 * WORD) == -distance;
}

/* A second base class, or a whole object inside another, as make_shared puts one behind its counts. */
static bool is_inner_object(const struct block *block, size_t offset)
{
    return offset % WORD == 0 && offset + WORD <= block->size && has_vtable_at(block, 0, 0) &&
           (has_vtable_at(block, offset, offset) || has_vtable_at(block, offset, 0));
}

/* glibc's tsearch, which setenv uses too, keeps a node's colour in the lowest bit of its left pointer. */
static bool is_coloured_node(const struct block *block, size_t offset)
{
    return offset == 1 && block->size == 3 * WORD;
}

/* Rust's HashMap and HashSet point at their control bytes, which follow the buckets: one for each of a power
 * of two, and a group more. The table's other fields, one of them that number less one, are beside the
 * pointer. */
static bool is_hash_table(const struct block *block, size_t offset, uintptr_t source)
{
    enum { FEWEST_BUCKETS = 4, FIELDS = 4, SMALL_GROUP = 8, LARGE_GROUP = 16 };
    for (size_t group = SMALL_GROUP; group <= LARGE_GROUP; group *= 2) {
        size_t buckets = block->size - offset - group;
        if (offset % group || buckets < FEWEST_BUCKETS || buckets > offset || (buckets & (buckets - 1)))
            continue;
        uintptr_t mask;
        for (uintptr_t at = source - (FIELDS - 1) * WORD; at < source + FIELDS * WORD; at += WORD)
            if (guard_copy(&mask, at, sizeof mask) && mask == buckets - 1)
                return true;
    }
    return false;
}

/* Code that aligns a block by hand keeps its start just before the aligned part, to free it by. */
static bool follows_own_start(const struct block *block, size_t offset)
{
    enum { LEAST_ALIGNMENT = 16, HEADER_WORDS = 4 };
    if ((block->start + offset) % LEAST_ALIGNMENT)
        return false;
    for (size_t back = WORD; back <= lesser(offset, HEADER_WORDS * WORD); back += WORD)
        if (word_at(block->start + offset - back) == block->start)
            return true;
    return false;
}

/* A list whose links are members of its items: the link that `source` leads to points back at its neighbour.
 */
static bool is_linked_back(const struct block *block, size_t offset, uintptr_t source)
{
    if (offset % WORD || offset + 2 * WORD > block->size || source - block->start < block->size)
        return false;
    uintptr_t link = block->start + offset;
    return word_at(link + WORD) == source || word_at(link) == source - WORD;
}

enum hold interior_hold(const struct block *block, uintptr_t pointer, uintptr_t source)
{
    size_t offset = pointer - block->start;
    if (is_next_chunk(block, offset, source))
        return HOLD_NONE;
    /* The loader points into its vectors of thread-local storage, and aligns the storage itself by hand. */
    if ((*block->slot & SLOT_KEPT) || follows_count(block, offset) || follows_string_header(block, offset) ||
        is_inner_object(block, offset) || is_coloured_node(block, offset) ||
        is_hash_table(block, offset, source) || follows_own_start(block, offset) ||
        is_linked_back(block, offset, source))
        return HOLD_FIRM;
    return HOLD_POSSIBLE;
}
