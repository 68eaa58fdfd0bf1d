#include "runtime/modes/quota.h"

#include "runtime/heap/modes.h"
#include "runtime/heap/sites.h"
#include "runtime/libc/allocator.h"

#include <errno.h>

static struct allocator real; /* As it was before we stepped in. */

static _Atomic size_t used;
static THREAD_LOCAL size_t reserved;
static THREAD_LOCAL size_t refused;

static void cancel_reservation(void)
{
    if (reserved)
        used -= reserved;
    reserved = 0;
}

bool quota_reserve(size_t size)
{
    cancel_reservation();
    /* Once tracking has stopped, no free would make room again. */
    if (!size || size > PTRDIFF_MAX || gate.generation == GATE_CLOSED)
        return true;
    size_t before = used;
    do {
        if (before + size > session.heap_limit) {
            refused = size;
            errno = ENOMEM;
            return false;
        }
    } while (!atomic_compare_exchange_weak(&used, &before, before + size));
    reserved = size;
    return true;
}

static void count_block(struct lane *lane, const struct counted_block *block)
{
    (void)lane;
    if (!block->is_in_heap)
        return;
    if (block->size != reserved)
        used += block->size - reserved;
    reserved = 0;
}

static bool admit(struct lane *lane, struct site *site, struct counted_block *block)
{
    (void)site;
    count_block(lane, block);
    return true;
}

static void take(struct lane *lane, struct counted_block *block)
{
    (void)lane;
    if (block->is_in_heap)
        used -= block->size;
}

static const struct block_mode quota_mode = { .sees_all_allocations = true,
                                              .sees_all_frees = true,
                                              .admit = admit,
                                              .take = take,
                                              .put_back = count_block };

void quota_note_failure(struct lane *lane, struct call call, enum ledger_function function)
{
    cancel_reservation();
    size_t size = refused;
    refused = 0;
    struct ledger_refusals *refusals = &ledger.header->refusals;
    if (!size || !lane || refusals->count++)
        return;
    refusals->first_size = size;
    refusals->first_context = slot_context(site_of_call(lane, call, function).label);
}

static void *limited_malloc(size_t size)
{
    return quota_reserve(size) ? real.malloc(size) : NULL;
}

static void *limited_calloc(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) || quota_reserve(total) ? real.calloc(count, size)
                                                                               : NULL;
}

/* The hook has taken the old block off the count. */
static void *limited_realloc(void *block, size_t size)
{
    return quota_reserve(size) ? real.realloc(block, size) : NULL;
}

static int limited_posix_memalign(void **result, size_t alignment, size_t size)
{
    return quota_reserve(size) ? real.posix_memalign(result, alignment, size) : ENOMEM;
}

static void *limited_aligned_alloc(size_t alignment, size_t size)
{
    return quota_reserve(size) ? real.aligned_alloc(alignment, size) : NULL;
}

static void *limited_memalign(size_t alignment, size_t size)
{
    return quota_reserve(size) ? real.memalign(alignment, size) : NULL;
}

static void *limited_valloc(size_t size)
{
    return quota_reserve(size) ? real.valloc(size) : NULL;
}

static void *limited_pvalloc(size_t size)
{
    return quota_reserve(align_up(size, page_size)) ? real.pvalloc(size) : NULL;
}

void quota_start(void)
{
    modes_add(&quota_mode);
    real = allocator;
    allocator.malloc = limited_malloc;
    allocator.calloc = limited_calloc;
    allocator.realloc = limited_realloc;
    allocator.posix_memalign = limited_posix_memalign;
    allocator.aligned_alloc = limited_aligned_alloc;
    allocator.memalign = limited_memalign;
    allocator.valloc = limited_valloc;
    allocator.pvalloc = limited_pvalloc;
}
