#include "runtime/scan/roots.h"

#include "freestanding/kernel.h"
#include "runtime/core/lock.h"
#include "runtime/heap/lane.h"
#include "runtime/heap/scrub.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/linked.h"
#include "runtime/libc/places.h"
#include "runtime/libc/signal_stacks.h"
#include "runtime/libc/threads.h"
#include "runtime/loader/linking.h"
#include "runtime/memory/arenas.h"
#include "runtime/memory/bins.h"
#include "runtime/memory/guard.h"
#include "runtime/memory/mappings.h"
#include "runtime/scan/blocks.h"
#include "runtime/scan/devices.h"
#include "runtime/scan/mark.h"
#include "runtime/scan/parking.h"

static struct list registered;
static struct list excluded;
static bool incomplete;
static void (*mark_range)(struct range, void *);

void roots_register(struct range range)
{
    LOCK_TABLES;
    list_push(&registered, &range, sizeof range);
}

void roots_unregister(struct range range)
{
    LOCK_TABLES;
    struct range *ranges = registered.items;
    for (size_t i = registered.count; i--;) {
        if (ranges[i].start == range.start && ranges[i].end == range.end) {
            ranges[i] = ranges[--registered.count];
            return;
        }
    }
}

static void exclude(struct range range)
{
    if (range.start < range.end)
        incomplete |= !list_push(&excluded, &range, sizeof range);
}

static void exclude_parts(enum part_kind kind, uintptr_t origin)
{
    const struct range *parts = linked.parts[kind].items;
    for (size_t i = 0; i < linked.parts[kind].count; i++)
        exclude((struct range){ origin + parts[i].start, origin + parts[i].end });
}

static void exclude_first_arena(struct range pointers)
{
    if (linked.has_older_blocks)
        bins_each_free_chunk(pointers, exclude);
    exclude(pointers);
}

static void exclude_allocator(const struct mapping *mappings, size_t count)
{
    arenas_each(exclude);
    exclude(allocator.placement);
    for (size_t i = 0; i < count; i++)
        if (mappings[i].kind == MAPPING_FILE && mappings[i].writable &&
            allocator_is_glibcs_data(mappings[i].range.start))
            exclude_first_arena(arenas_find_first(mappings[i].range));
    if (allocator.own_library)
        exclude(allocator.extent);
    exclude_parts(PART_DATA, 0);
    for (size_t i = 0; linked.primary == PATCHED_GLIBC && i < linked.parts[PART_DATA].count; i++)
        exclude_first_arena(arenas_find_first(((const struct range *)linked.parts[PART_DATA].items)[i]));
    /* jemalloc keeps the starts of its regions there, where a block may start too. */
    for (const struct thread *thread = threads_list(); thread; thread = thread->next) {
        if (thread->descriptor && !thread->ended) {
            exclude(thread_allocator_storage(thread));
            exclude_parts(PART_STORAGE, thread->descriptor);
        }
    }
}

static const struct origin *origin_of(const struct thread *thread, const struct origin *own)
{
    if (thread == thread_current())
        return own;
    for (const struct parked_thread *parked = parking_list(); parked; parked = parked->next)
        if (parked->tid == thread->tid)
            return &parked->origin;
    return NULL;
}

static struct range stack_of(const struct thread *thread)
{
    const struct mapping *mapping = thread->is_main ? mapping_at(thread->stack.end) : NULL;
    return mapping ? (struct range){ mapping->range.start, thread->stack.end } : thread->stack;
}

/* A stack that the program supplied may be part of a block. */
static void exclude_stack(const struct thread *thread, struct range range)
{
    exclude(range);
    if (!thread->owns_stack && range.start < range.end)
        mark_add_hole(range);
}

static void exclude_ended_stack(const struct thread *thread)
{
    uintptr_t testimony = 0;
    int joinable = 0;
    if (!guard_copy(&testimony, thread->witness, sizeof testimony) || testimony != thread->testimony)
        return;
    struct range stack = thread->owns_stack ? stack_of(thread) : thread->unscrubbed;
    /* Until it is joined, its descriptor holds its result. */
    if (!thread->is_main && guard_copy(&joinable, (uintptr_t)thread->joinable, sizeof joinable) &&
        joinable >= 0)
        stack.end = lesser(stack.end, thread->descriptor);
    /* A thread that has not been found yet has taken it over. */
    if (MEMLOUPE_INJECTED && joinable > 0)
        return;
    exclude_stack(thread, stack);
}

/* A stack whose thread is elsewhere, on a coroutine's or a signal stack, stays a root as a whole. */
static void exclude_unused_stacks(const struct origin *own)
{
    for (const struct thread *thread = threads_list(); thread; thread = thread->next) {
        const struct origin *origin = origin_of(thread, own);
        if (origin && range_has(thread->stack, origin_stack_start(origin)) &&
            !origin_is_on_inner_stack(origin))
            exclude_stack(thread, (struct range){ stack_of(thread).start, origin_stack_start(origin) });
        else if (!origin && thread->ended)
            exclude_ended_stack(thread);
    }
}

static void exclude_runtime(void)
{
    exclude(linking_own_extent());
    const struct range *owned;
    for (size_t i = 0; i < pages_owned(&owned); i++)
        exclude(owned[i]);
}

struct gaps {
    const struct mapping *mapping;
    uintptr_t next, end;
};

static void mark_up_to(struct gaps *gaps, uintptr_t end)
{
    if (gaps->next < end)
        mappings_each_written(gaps->mapping, (struct range){ gaps->next, end }, mark_range, NULL);
}

static void skip_freed(const struct block *block, void *context)
{
    struct gaps *gaps = context;
    mark_up_to(gaps, block->start);
    gaps->next = greater(gaps->next, block->start + block->size);
}

static void mark_gap_up_to(const struct gaps *gaps, uintptr_t end)
{
    struct gaps rest = *gaps;
    if (linked.heap_is_among_roots)
        block_map_each_freed((struct range){ rest.next, end }, skip_freed, &rest);
    mark_up_to(&rest, end);
}

static void skip_block(const struct block *block, void *context)
{
    struct gaps *gaps = context;
    mark_gap_up_to(gaps, block->start);
    gaps->next = greater(gaps->next, arenas_skip_free_chunks(block, gaps->end));
}

/* Large blocks are mappings of their own, and an allocator that we do not know may put blocks anywhere. */
static void mark_between_blocks(const struct mapping *mapping, struct range range)
{
    struct gaps gaps = { mapping, range.start, range.end };
    struct block block;
    if (blocks_find(range.start, &block))
        gaps.next = block.start + block.size;
    block_map_each(range, skip_block, &gaps);
    mark_gap_up_to(&gaps, range.end);
}

/* Each excluded range now reaches as far as any before it, which makes them searchable. */
static void sort_excluded(void)
{
    list_sort(&excluded, sizeof(struct range));
    struct range *ranges = excluded.items;
    for (size_t i = 1; i < excluded.count; i++)
        ranges[i].end = greater(ranges[i].end, ranges[i - 1].end);
}

static void mark_mapping(const struct mapping *mapping)
{
    if (!mapping_may_hold_pointers(mapping))
        return;
    const struct range *ranges = excluded.items;
    size_t index = list_rank(&excluded, sizeof *ranges, mapping->range.start);
    for (uintptr_t start = mapping->range.start; start < mapping->range.end; index++) {
        if (index)
            start = greater(start, ranges[index - 1].end);
        uintptr_t end =
            lesser(index < excluded.count ? ranges[index].start : UINTPTR_MAX, mapping->range.end);
        if (start < end)
            mark_between_blocks(mapping, (struct range){ start, end });
        if (end == mapping->range.end)
            break;
    }
}

static void mark_word(const void *word, uintptr_t root)
{
    mark_add_root((struct range){ (uintptr_t)word, (uintptr_t)word + sizeof(uintptr_t) }, root);
}

static void mark_thread(int tid, const struct origin *origin)
{
    mark_word(&origin->signal_stack, PLACE_OF_KERNEL);
    uintptr_t registers = (uintptr_t)origin->registers.value;
    mark_add_root((struct range){ registers, registers + sizeof origin->registers.value },
                  place_of_registers(tid));
    mark_add_root(origin->vectors, place_of_registers(tid));

    /* It may be running on memory that is no root: a block, or the signal stack that we gave it. */
    uintptr_t start = origin_stack_start(origin);
    struct block block;
    if (blocks_find(start, &block))
        mark_add_root((struct range){ start, block.start + block.size }, 0);
    for (const struct thread *thread = threads_list(); thread; thread = thread->next)
        if (range_has(thread_signal_stack(thread), start))
            mark_add_root((struct range){ start, thread_signal_stack(thread).end }, 0);
}

static void mark_threads(const struct origin *own)
{
    mark_thread(kernel_tid(), own);
    for (const struct parked_thread *parked = parking_list(); parked; parked = parked->next)
        mark_thread(parked->tid, &parked->origin);
    for (const struct thread *thread = threads_list(); thread; thread = thread->next) {
        if (thread->ended)
            continue;
        mark_word(&thread->argument, place_of_registers(thread->tid));
        mark_word(&thread->displaced_signal_stack, PLACE_OF_KERNEL);
        if (thread->lane && thread->lane->moving.end)
            mark_add_root(thread->lane->moving, place_of_registers(thread->tid));
    }
}

static void mark_listed(const struct list *list)
{
    for (size_t i = 0; i < list->count; i++)
        mappings_each_written(NULL, ((const struct range *)list->items)[i], mark_range, NULL);
}

static void mark_whole(struct range range, void *unused)
{
    (void)unused;
    mark_add_root(range, 0);
}

bool roots_mark(const struct origin *own, void (*take)(struct range, void *))
{
    mark_range = take ? take : mark_whole;
    const struct mapping *mappings;
    size_t count = mappings_all(&mappings);
    incomplete = false;
    exclude_allocator(mappings, count);
    exclude_unused_stacks(own);
    exclude_runtime();
    devices_each_pinned(exclude);
    scrub_each_skipped(mark_add_unsure);
    sort_excluded();

    /* Modules' data goes first, so that what a global holds is credited to it rather than to a passing local.
     */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < count; i++) {
            bool is_module_data = mappings[i].kind == MAPPING_FILE ||
                                  (i && mappings[i - 1].kind == MAPPING_FILE && mappings[i - 1].writable &&
                                   mappings[i - 1].range.end == mappings[i].range.start);
            if (is_module_data == (pass == 0))
                mark_mapping(&mappings[i]);
        }
        mark_follow_roots();
    }
    mark_listed(allocator_program_breaks());
    mark_listed(&registered);
    mark_threads(own);
    mark_follow_roots();
    list_clear(&excluded);
    return !incomplete;
}
