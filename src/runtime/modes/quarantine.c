#include "runtime/modes/quarantine.h"

#include "freestanding/kernel.h"
#include "runtime/core/pages.h"
#include "runtime/heap/block_map.h"
#include "runtime/heap/scrub.h"
#include "runtime/libc/allocator.h"
#include "runtime/modes/patterns.h"
#include "runtime/modes/zones.h"

#include <sys/mman.h>

enum {
    SHARDS = 24,
    PRIVATE_SHARDS = 8,
    /* Large blocks have a queue of their own, or one would push out thousands of small ones. */
    LARGEST_SMALL = 1024,
    /* The defaults are what a processor's cache can hold; Valgrind's 20 MB would halve the speed. */
    SMALL_VOLUME = 1 << 20,
    LARGE_VOLUME = 4 << 20,
    SMALL_PLACES = 1 << 14,
    SMALLEST_COUNTED = 16,
    MOST_PLACES = 1 << 24,
    LARGEST_HELD = 1 << 30,
    PREFETCHED = 8,
    REMEMBERED = 64,
};

struct waiting {
    uintptr_t address;
    uint32_t size; /* Its low bits, if the block is only remembered. */
    uint32_t freed_by;
};

/* A ring. `oldest` and `next` only grow. */
struct queue {
    _Alignas(64) _Atomic bool is_taken;
    struct waiting *places;
    size_t oldest, next;
    size_t bytes;
};

static struct size_class {
    size_t volume;
    size_t place_mask;
    struct queue queues[SHARDS];
} classes[2];

uint8_t quarantine_pattern;

static quarantine_listener *listener;
static struct waiting remembered[REMEMBERED];
static _Atomic size_t remembered_count;

static void size_class_start(struct size_class *class, size_t volume, size_t places)
{
    class->volume = volume;
    class->place_mask =
        pages_size_of(lesser(places, MOST_PLACES) * sizeof(struct waiting)) / sizeof(struct waiting) - 1;
}

void quarantine_start(int64_t volume, int fill, quarantine_listener *damaged)
{
    size_t large_volume = volume < 0 ? LARGE_VOLUME : (size_t)volume;
    size_class_start(&classes[false], volume < 0 ? SMALL_VOLUME : (size_t)volume,
                     volume < 0 ? SMALL_PLACES : (size_t)volume / SMALLEST_COUNTED);
    size_class_start(&classes[true], large_volume, large_volume / LARGEST_SMALL);
    quarantine_pattern = (uint8_t)(fill >= 0              ? fill
                                   : scrub_perturbation() ? scrub_perturbation()
                                                          : PATTERN_OF_FREED);
    listener = damaged;
}

static struct range range_of(struct waiting block)
{
    return (struct range){ block.address, block.address + block.size };
}

static struct ledger_block describe(struct waiting block)
{
    const uint64_t *slot = block_map_slot(block.address);
    return (struct ledger_block){ block.address, block.size, slot ? slot_context(*slot) : 0, block.freed_by,
                                  true };
}

COLD static void report(struct lane *lane, struct waiting block)
{
    listener(lane, describe(block), pattern_changes(range_of(block), quarantine_pattern));
    pattern_fill(range_of(block), quarantine_pattern);
}

HOT_INLINE void inspect(struct lane *lane, struct waiting block)
{
    if (listener && unlikely(!pattern_is_whole(range_of(block), quarantine_pattern)))
        report(lane, block);
}

HOT_INLINE void release_oldest(struct lane *lane, struct queue *queue, size_t mask)
{
    struct waiting block = queue->places[queue->oldest++ & mask];
    queue->bytes -= block.size;
    atomic_signal_fence(memory_order_seq_cst);
    const char *soon = (const char *)queue->places[(queue->oldest + PREFETCHED) & mask].address;
    __builtin_prefetch(soon - 32, 1);
    __builtin_prefetch(soon + 32, 1);
    /* The allocator is likely to hand the block out again at once. */
    __builtin_prefetch(block_map_small_slot((uintptr_t)soon), 1);
    inspect(lane, block);
    allocator.free((void *)block.address);
}

HOT_INLINE struct queue *with_places(const struct size_class *class, struct queue *queue)
{
    if (unlikely(!queue->places))
        queue->places = pages_map((class->place_mask + 1) * sizeof *queue->places);
    return queue->places ? queue : NULL;
}

/* The first lanes need no atomic exchange, which would wait for all the stores of the fill before it. A queue
 * whose holder has vanished, as in a fork, just stays taken. */
HOT_INLINE struct queue *take_queue(struct size_class *class, uint32_t lane)
{
    struct queue *queue = &class->queues[lane % PRIVATE_SHARDS];
    if (likely(lane <= PRIVATE_SHARDS && !atomic_load_explicit(&queue->is_taken, memory_order_relaxed))) {
        atomic_store_explicit(&queue->is_taken, true, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst);
        return with_places(class, queue);
    }
    for (uint32_t i = 0; i < SHARDS - PRIVATE_SHARDS; i++) {
        queue = &class->queues[PRIVATE_SHARDS + (lane + i) % (SHARDS - PRIVATE_SHARDS)];
        if (!atomic_exchange_explicit(&queue->is_taken, true, memory_order_acquire))
            return with_places(class, queue);
    }
    return NULL;
}

/* Filling would bring in all the pages that the program never touched. */
COLD static void pass_on(struct waiting block, size_t size)
{
    KEEP_ERRNO;
    remembered[remembered_count++ % REMEMBERED] = block;
    struct range whole = { block.address, block.address + size };
    struct range pages = { align_up(whole.start, page_size), align_down(whole.end, page_size) };
    if (size < LARGE_VOLUME || syscall(SYS_madvise, pages.start, pages.end - pages.start, MADV_DONTNEED) != 0)
        pages = (struct range){ whole.end, whole.end };
    pattern_fill((struct range){ whole.start, pages.start }, quarantine_pattern);
    pattern_fill((struct range){ pages.end, whole.end }, quarantine_pattern);
}

/* A program need not undo what it did to pages that free unmaps. Filling them could fault, or change a file.
 */
__attribute__((noinline)) static void renew_if_mapping(uintptr_t address, size_t size)
{
    uintptr_t chunk = zones_chunk(address);
    struct range pages = { align_up(address, page_size), align_down(address + size, page_size) };
    if (chunk && pages.start < pages.end && allocator_chunk_is_mapping(chunk))
        pages_renew(pages, PROT_READ | PROT_WRITE);
}

bool quarantine_hold(struct lane *lane, uintptr_t address, size_t size, uint32_t freed_by)
{
    if (!allocator.kind->frees_any_block)
        return false;
    if (unlikely(size >= page_size))
        renew_if_mapping(address, size);
    struct waiting block = { address, (uint32_t)size, freed_by };
    struct size_class *class = &classes[size > LARGEST_SMALL];
    struct queue *queue = size < lesser(class->volume, LARGEST_HELD) ? take_queue(class, lane->id) : NULL;
    if (unlikely(!queue)) {
        pass_on(block, size);
        return false;
    }
    pattern_fill(range_of(block), quarantine_pattern);
    while (queue->bytes + size > class->volume || queue->next - queue->oldest > class->place_mask)
        release_oldest(lane, queue, class->place_mask);
    queue->places[queue->next & class->place_mask] = block;
    queue->bytes += size;
    atomic_signal_fence(memory_order_seq_cst);
    queue->next++;
    atomic_store_explicit(&queue->is_taken, false, memory_order_release);
    return true;
}

/* Stops at the block for which `visit` returns true, and returns that. */
static struct waiting each_waiting(bool (*visit)(struct waiting, void *), void *context)
{
    for (const struct size_class *class = classes; class < classes + COUNT_OF(classes); class ++)
        for (const struct queue *queue = class->queues; queue < class->queues + SHARDS; queue++)
            for (size_t oldest = queue->oldest, turn = queue->next; turn-- > oldest;)
                if (visit(queue->places[turn & class->place_mask], context))
                    return queue->places[turn & class->place_mask];
    return (struct waiting){ 0 };
}

static bool inspect_each(struct waiting block, void *lane)
{
    inspect(lane, block);
    return false;
}

void quarantine_inspect(struct lane *lane)
{
    each_waiting(inspect_each, lane);
}

static bool touches(struct waiting block, void *context)
{
    const struct range *around = context;
    return block.address <= around->end && around->start < block.address + greater(block.size, 1);
}

struct ledger_block quarantine_find(uintptr_t address, size_t margin)
{
    struct waiting found =
        each_waiting(touches, &(struct range){ address - lesser(margin, address), address + margin });
    return found.address ? describe(found) : (struct ledger_block){ 0 };
}

uint32_t quarantine_freed_by(uintptr_t address, size_t size)
{
    struct ledger_block waiting = quarantine_find(address, 0);
    if (waiting.start == address)
        return waiting.freed_by;
    /* The newest first, since their addresses come again. */
    for (size_t age = 1, turn = remembered_count; age <= REMEMBERED; age++) {
        const struct waiting *block = &remembered[(turn - age) % REMEMBERED];
        if (block->address == address)
            return block->size == (uint32_t)size ? block->freed_by : 0;
    }
    return 0;
}
