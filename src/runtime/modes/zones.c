#include "runtime/modes/zones.h"

#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/libc/allocator.h"
#include "runtime/loader/namespaces.h"
#include "runtime/modes/guarded.h"
#include "runtime/modes/patterns.h"

enum {
    USUAL_WIDTH = 16,
    MALLOC_ALIGNMENT = 16,
    /* The label, from its lowest bit: */
    SIZE_BITS = 42,
    SHIFT_BITS = 6,
    EXCUSED_BIT = SIZE_BITS + SHIFT_BITS,
    CHECKSUM_SHIFT,
};

struct label {
    size_t size;
    size_t alignment; /* 1 if the block must not be given back. */
    bool is_excused;
};

size_t zones_width;

static struct allocator real;

HOT_INLINE uint64_t with_checksum(uintptr_t block, uint64_t fields)
{
    return fields | align_down((block ^ fields) * HASH_MULTIPLIER, (uint64_t)1 << CHECKSUM_SHIFT);
}

/* The pattern is mixed in, so that a label of zeros is damage and none looks like a pointer. */
HOT_INLINE void write_label(uintptr_t block, struct label label)
{
    uint64_t fields = label.size | (uint64_t)__builtin_ctzl(label.alignment) << SIZE_BITS |
                      (uint64_t)label.is_excused << EXCUSED_BIT;
    *(pattern_word *)(block - zones_width) =
        with_checksum(block, fields) ^ pattern_repeated(PATTERN_OF_ZONES);
}

HOT_INLINE bool read_label(uintptr_t block, struct label *label)
{
    uint64_t word = word_at(block - zones_width) ^ pattern_repeated(PATTERN_OF_ZONES);
    *label = (struct label){ word % ((uint64_t)1 << SIZE_BITS),
                             (size_t)1 << (word >> SIZE_BITS) % (1 << SHIFT_BITS), word >> EXCUSED_BIT & 1 };
    return word == with_checksum(block, word % ((uint64_t)1 << CHECKSUM_SHIFT));
}

HOT_INLINE struct range zone_before(uintptr_t block)
{
    return (struct range){ block - zones_width + sizeof(uint64_t), block };
}

HOT_INLINE struct range zone_after(uintptr_t block, size_t size)
{
    return (struct range){ block + size, block + size + zones_width };
}

HOT_INLINE void fill_zones(uintptr_t block, size_t size)
{
    if (likely(zones_width == USUAL_WIDTH)) {
        memset((char *)block - sizeof(uint64_t), PATTERN_OF_ZONES, sizeof(uint64_t));
        memset((char *)block + size, PATTERN_OF_ZONES, USUAL_WIDTH);
    } else {
        pattern_fill(zone_before(block), PATTERN_OF_ZONES);
        pattern_fill(zone_after(block, size), PATTERN_OF_ZONES);
    }
}

HOT_INLINE bool zones_are_whole(uintptr_t block, size_t size)
{
    if (unlikely(zones_width != USUAL_WIDTH))
        return pattern_is_whole(zone_before(block), PATTERN_OF_ZONES) &&
               pattern_is_whole(zone_after(block, size), PATTERN_OF_ZONES);
    const pattern_word *after = (const pattern_word *)(block + size);
    uint64_t pattern = pattern_repeated(PATTERN_OF_ZONES);
    return !((((const pattern_word *)block)[-1] ^ pattern) | (after[0] ^ pattern) | (after[1] ^ pattern));
}

/* As glibc takes it. */
static size_t real_alignment(size_t alignment)
{
    return alignment <= MALLOC_ALIGNMENT ? MALLOC_ALIGNMENT
           : alignment > PTRDIFF_MAX / 2 ? PTRDIFF_MAX / 2 + 1
                                         : (size_t)2 << (63 - __builtin_clzl(alignment - 1));
}

/* A size that no label can hold becomes one that the allocator refuses. */
HOT_INLINE size_t with_zones(size_t size, size_t alignment)
{
    return unlikely(size >> SIZE_BITS) ? SIZE_MAX : align_up(zones_width, alignment) + size + zones_width;
}

HOT_INLINE void *block_in(void *chunk, size_t size, size_t alignment)
{
    if (unlikely(!chunk))
        return NULL;
    uintptr_t block = (uintptr_t)chunk + align_up(zones_width, alignment);
    write_label(block, (struct label){ size, alignment, false });
    fill_zones(block, size);
    return (void *)block;
}

HOT_INLINE void *chunk_of(uintptr_t block, struct label label)
{
    return (void *)(block - align_up(zones_width, label.alignment));
}

uintptr_t zones_chunk(uintptr_t block)
{
    struct label label;
    if (!zones_width)
        return block;
    return read_label(block, &label) && label.alignment > 1 ? (uintptr_t)chunk_of(block, label) : 0;
}

static void *zoned_malloc(size_t size)
{
    return block_in(real.malloc(with_zones(size, MALLOC_ALIGNMENT)), size, MALLOC_ALIGNMENT);
}

static void *zoned_calloc(size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX;
    return block_in(real.calloc(1, with_zones(total, MALLOC_ALIGNMENT)), total, MALLOC_ALIGNMENT);
}

static void zoned_free(void *pointer)
{
    uintptr_t block = (uintptr_t)pointer;
    struct label label;
    if (unlikely(guarded_has(block))) {
        if (!runtime_has_withdrawn())
            guarded_free(block, 0);
    } else if (likely(block && read_label(block, &label) && label.alignment > 1)) {
        *(pattern_word *)(block - zones_width) = 0;
        real.free(chunk_of(block, label));
    }
}

static size_t zoned_usable_size(void *pointer)
{
    uintptr_t block = (uintptr_t)pointer;
    struct label label;
    return guarded_has(block)                   ? guarded_nearest(block).size
           : block && read_label(block, &label) ? label.size
                                                : 0;
}

static void *zoned_realloc(void *block, size_t size)
{
    if (block && size && zones_resize_in_place((uintptr_t)block, size))
        return block;
    void *moved = block && !size ? NULL : zoned_malloc(size);
    if (block && moved)
        memcpy(moved, block, lesser(size, zoned_usable_size(block)));
    if (moved || !size)
        zoned_free(block);
    return moved;
}

static int zoned_posix_memalign(void **result, size_t alignment, size_t size)
{
    void *chunk = NULL;
    int failure = real.posix_memalign(&chunk, alignment, with_zones(size, real_alignment(alignment)));
    if (!failure)
        *result = block_in(chunk, size, real_alignment(alignment));
    return failure;
}

static void *zoned_aligned_alloc(size_t alignment, size_t size)
{
    return block_in(real.aligned_alloc(alignment, with_zones(size, real_alignment(alignment))), size,
                    real_alignment(alignment));
}

static void *zoned_memalign(size_t alignment, size_t size)
{
    return block_in(real.memalign(alignment, with_zones(size, real_alignment(alignment))), size,
                    real_alignment(alignment));
}

static void *zoned_valloc(size_t size)
{
    return zoned_memalign(page_size, size);
}

static void *zoned_pvalloc(size_t size)
{
    return zoned_valloc(size > PTRDIFF_MAX ? size : align_up(size, page_size));
}

void zones_start(int width)
{
    zones_width = width > USUAL_WIDTH ? align_up((size_t)width, MALLOC_ALIGNMENT) : USUAL_WIDTH;
    real = allocator;
    allocator.malloc = zoned_malloc;
    allocator.calloc = zoned_calloc;
    allocator.free = zoned_free;
    allocator.realloc = zoned_realloc;
    allocator.posix_memalign = zoned_posix_memalign;
    allocator.aligned_alloc = zoned_aligned_alloc;
    allocator.memalign = zoned_memalign;
    allocator.valloc = zoned_valloc;
    allocator.pvalloc = zoned_pvalloc;
    allocator.usable_size = zoned_usable_size;
}

bool zones_recognise(uintptr_t block)
{
    struct label label;
    return read_label(block, &label);
}

COLD static struct range find_damage(uintptr_t block, size_t size, bool has_label)
{
    if (!has_label && namespace_count() > 1)
        return (struct range){ 0 };
    struct range after = pattern_changes(zone_after(block, size), PATTERN_OF_ZONES);
    struct range before = pattern_changes(zone_before(block), PATTERN_OF_ZONES);
    if (has_label)
        return after.start < after.end ? after : before;
    return (struct range){ block - zones_width,
                           before.start < before.end ? before.end : zone_before(block).start };
}

struct range zones_damage(uintptr_t block, size_t size)
{
    struct label label;
    if (unlikely(!read_label(block, &label)))
        return find_damage(block, size, false);
    /* operator new may have asked for more than it was asked for. */
    if (likely(zones_are_whole(block, label.size)) || label.is_excused)
        return (struct range){ 0 };
    return find_damage(block, label.size, true);
}

void zones_excuse(uintptr_t block, size_t size, struct range write)
{
    struct label label;
    if (!read_label(block, &label))
        label = (struct label){ size, 1, false };
    if (write.start < zone_before(block).start || write.end >= zone_after(block, label.size).end)
        label.alignment = 1;
    label.is_excused = true;
    write_label(block, label);
}

bool zones_resize_in_place(uintptr_t block, size_t size)
{
    struct label label;
    if (guarded_has(block) || !read_label(block, &label) || label.alignment == 1)
        return false;
    size_t room = real.usable_size(chunk_of(block, label));
    if (with_zones(size, label.alignment) > room || with_zones(size, label.alignment) < room / 2)
        return false;
    /* The old zone would be taken for the end of a block. */
    pattern_fill(zone_after(block, label.size), 0);
    write_label(block, (struct label){ size, label.alignment, false });
    fill_zones(block, size);
    return true;
}
