#include "runtime/modes/dangling.h"

#include "freestanding/kernel.h"
#include "ledger/message.h"
#include "runtime/core/state.h"
#include "runtime/heap/block_map.h"
#include "runtime/heap/modes.h"
#include "runtime/heap/scrub.h"
#include "runtime/libc/allocator.h"
#include "runtime/modes/address_space.h"
#include "runtime/unwind/frames.h"

#include <sys/mman.h>

enum {
    /* No larger than what glibc's per-thread cache holds too, or a block could keep the heap from shrinking.
     */
    LARGEST_HELD = 1024,
    PLACES = 4096,
    FIRST_BLOCKS = 4,
    REFUSALS_AT_ONCE = 16,
    PLAIN_ATTEMPTS = 2,
    MOST_DECOYS = 12,
    CUTTING_ALIGNMENT = 256,
    CHECKED_BYTES = 128,
    BLOCK_ALIGNMENT = 16,
    DECOY_BYTES = 32 << 20,
    SMALL_DECOY_BYTES = 256 << 10,
    FREE_CALLS = 1 << 16,
    NANOSECONDS_PER_CALL = 50 * 1000,
    NANOSECONDS_PER_WAIT = 10 * 1000 * 1000,
};

static bool exchanges, holds;
static uint64_t started;
static _Atomic uint64_t calls, waits;
static THREAD_LOCAL bool is_in_new_code;
static _Atomic uintptr_t places[PLACES];
static _Atomic size_t turn;

bool dangling_cares_for(const struct ledger_row *site_row)
{
    static THREAD_LOCAL unsigned refusals_left; /* Saves reading the clock for each. */
    static THREAD_LOCAL uint32_t frames_at_last_site;
    /* A site whose blocks all move on to rows of their types is not new for being empty. */
    if (!exchanges || site_row->allocations >= FIRST_BLOCKS ||
        (!site_row->allocations && site_row->least_size))
        return false;
    /* Code that has never been on a stack is the rarest path of all, and there is only so much of it. */
    is_in_new_code = site_row->allocations == 0 && frames_are_new_since(&frames_at_last_site);
    if (is_in_new_code)
        return true;
    if (refusals_left) {
        refusals_left--;
        return false;
    }
    uint64_t spent = atomic_load_explicit(&calls, memory_order_relaxed);
    if (spent > FREE_CALLS &&
        (spent - FREE_CALLS) * NANOSECONDS_PER_CALL > ledger_clock(CLOCK_MONOTONIC_COARSE) - started) {
        refusals_left = REFUSALS_AT_ONCE;
        return false;
    }
    atomic_store_explicit(&calls, spent + 1, memory_order_relaxed);
    return true;
}

static void *allocate_like(struct block_form form, size_t size, size_t attempt)
{
    size = greater(size, 1);
    if (form.alignment == 1 && attempt < PLAIN_ATTEMPTS)
        return form.is_zeroed ? allocator.calloc(1, size) : allocator.malloc(size);
    /* After many frees, every free chunk starts where a block did. An aligned block is cut from a chunk's
     * middle. */
    size_t alignment =
        attempt < PLAIN_ATTEMPTS || !allocator.kind->has_chunks ? sizeof(void *) : CUTTING_ALIGNMENT;
    void *block = allocator.memalign ? allocator.memalign(greater(form.alignment, alignment), size) : NULL;
    return block && form.is_zeroed ? memset(block, 0, size) : block;
}

/* A pointer that dangles into the block would make it only possibly lost, so its first bytes count too. */
static bool covers_old_block(const void *block, size_t size)
{
    for (size_t offset = 0; offset < lesser(greater(size, 1), CHECKED_BYTES); offset += BLOCK_ALIGNMENT)
        if (block_map_was_block((uintptr_t)block + offset))
            return true;
    return false;
}

/* The program would have used these pages again, and now takes others. Both must not stay resident. */
static void give_back_pages(const void *decoy, size_t size)
{
    uintptr_t start = align_up((uintptr_t)decoy, page_size);
    if (size > SMALL_DECOY_BYTES)
        syscall(SYS_madvise, start, align_down((uintptr_t)decoy + size, page_size) - start, MADV_DONTNEED);
}

void *dangling_exchange(void *block, size_t size, struct block_form form)
{
    /* A decoy that the limit refuses would end tracking. */
    if (!form.alignment || (size > SMALL_DECOY_BYTES && address_space_is_limited()))
        return block;
    KEEP_ERRNO;
    void *decoys[MOST_DECOYS];
    size_t count = 0;
    while (count < MOST_DECOYS &&
           size * count <= (count < PLAIN_ATTEMPTS ? DECOY_BYTES : SMALL_DECOY_BYTES) &&
           covers_old_block(block, size)) {
        void *other = allocate_like(form, size, count);
        if (!other)
            break;
        decoys[count++] = block;
        block = other;
    }
    atomic_store_explicit(&calls, atomic_load_explicit(&calls, memory_order_relaxed) + count,
                          memory_order_relaxed);
    for (size_t i = 0; i < count; i++)
        give_back_pages(decoys[i], size);
    /* In this order the allocator's lists end up as they were. */
    while (count)
        allocator.free(decoys[--count]);
    return block;
}

static void replace(_Atomic uintptr_t *place, uintptr_t address)
{
    uintptr_t oldest = atomic_exchange(place, address);
    if (oldest)
        allocator.free((void *)oldest);
}

/* In a flood of new stacks, blocks would only push each other out of their places, and those of rare paths
 * too. Meanwhile they would keep the allocator from joining free memory, which costs such a program a tenth.
 */
static bool deserves_place(void)
{
    uint64_t allowed = PLACES + (ledger_clock(CLOCK_MONOTONIC_COARSE) - started) / NANOSECONDS_PER_WAIT;
    uint64_t spent = atomic_load_explicit(&waits, memory_order_relaxed);
    if (spent < allowed)
        atomic_store_explicit(&waits, spent + 1, memory_order_relaxed);
    return spent < allowed || is_in_new_code;
}

void dangling_mark(uintptr_t address, size_t size)
{
    uint64_t *slot = holds && size <= LARGEST_HELD && deserves_place() ? block_map_slot(address) : NULL;
    if (slot && slot_state(*slot) == SLOT_LIVE)
        *slot = slot_with_state(*slot, SLOT_EARLY);
}

static bool hold(struct heap_call call, const struct counted_block *block, const struct ledger_row *row)
{
    (void)call, (void)row;
    if (slot_state(block->slot) != SLOT_EARLY)
        return false;
    if (scrub_perturbation())
        memset((void *)block->address, scrub_perturbation(), block->size);
    replace(&places[atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed) % PLACES], block->address);
    return true;
}

/* The allocator must have seen a block's first free, to notice the second as it does alone. */
static void release_before_second_free(struct heap_call call, struct counted_block *block)
{
    (void)call;
    uintptr_t address = block->address;
    if (block->slot || !block_map_was_block(address))
        return;
    for (size_t i = 0; i < lesser(turn, PLACES); i++)
        if (places[i] == address)
            replace(&places[i], 0);
}

void dangling_release_all(void)
{
    for (size_t i = 0; i < lesser(turn, PLACES); i++)
        if (places[i])
            replace(&places[i], 0);
}

void dangling_start(bool holds_freed)
{
    static const struct block_mode mode = { .hold = hold, .misuse = release_before_second_free };
    /* A plan goes by the stack of each call. */
    exchanges = allocator.kind->frees_any_block && !allocator.placement.end;
    holds = exchanges && holds_freed;
    started = ledger_clock(CLOCK_MONOTONIC_COARSE);
    if (holds)
        modes_add(&mode);
}
