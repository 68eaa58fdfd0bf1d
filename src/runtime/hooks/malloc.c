/* The malloc family. */
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/tracking.h"
#include "runtime/libc/allocator.h"
#include "runtime/loader/linking.h"
#include "runtime/modes/heap_checks.h"
#include "runtime/modes/zones.h"

#include <malloc.h>
#include <stdlib.h>

FRONTED_EXPORT __typeof__(malloc) hook_malloc FRONTED("malloc");
FRONTED_EXPORT __typeof__(free) hook_free FRONTED("free");
FRONTED_EXPORT __typeof__(calloc) hook_calloc FRONTED("calloc");
FRONTED_EXPORT __typeof__(realloc) hook_realloc FRONTED("realloc");

void *hook_malloc(size_t size)
{
    return TRACK_ALLOCATION(THIS_CALL, FUNCTION_MALLOC, size, FROM_MALLOC, allocator.malloc(size));
}

void hook_free(void *block)
{
    if (block)
        TRACK_FREE(THIS_CALL, FUNCTION_FREE, block, allocator.free(block));
}

HOT_INLINE void *allocate_zeroed(struct call call, size_t count, size_t size)
{
    size_t total;
    /* The call fails, as it is meant to. Only an argument that is itself negative is a bad size. */
    if (unlikely(__builtin_mul_overflow(count, size, &total) || total > PTRDIFF_MAX))
        total = count > PTRDIFF_MAX ? count : size > PTRDIFF_MAX ? size : 0;
    return TRACK_ALLOCATION(call, FUNCTION_CALLOC, total, FROM_CALLOC, allocator.calloc(count, size));
}

void *hook_calloc(size_t count, size_t size)
{
    return allocate_zeroed(THIS_CALL, count, size);
}

__attribute__((noinline)) static void *move_any_block(struct lane *lane, struct call call, void *block,
                                                      size_t size)
{
    struct move move = track_move_begin(lane, call, FUNCTION_REALLOC, block);
    void *result = move.old.is_withheld           ? NULL
                   : zones_width && move.old.slot ? heap_checks_resize(lane, &move.old, move.site, size)
                                                  : allocator.realloc(block, size);
    return track_move_end(lane, call, FUNCTION_REALLOC, move, result, size);
}

/* The same steps for a block that needs no care. Out of line, so that realloc from NULL, which is all that
 * some programs call, stays as lean as malloc. */
__attribute__((noinline)) static void *move_block(struct call call, void *block, size_t size)
{
    uintptr_t address = (uintptr_t)block;
    struct lane *lane = lane_enter(call);
    if (unlikely(!lane || !size))
        return move_any_block(lane, call, block, size);
    track_move_announce(lane, address);
    uint64_t slot = account_take_plain(lane, FUNCTION_REALLOC, address);
    if (unlikely(!slot))
        return move_any_block(lane, call, block, size);
    size_t old_size = slot >> SLOT_SIZE_SHIFT;
    size_t in_use = allocator_size_in_use(address, old_size);
    lane->moving.end = address + in_use;
    struct site site = site_of_call(lane, call, FUNCTION_REALLOC);
    void *result = allocator.realloc(block, size);
    if (likely(result)) {
        account_own_free(lane, slot, address, old_size);
        track_move_arrive(lane, site, (uintptr_t)result, size, in_use);
    } else {
        account_put_back(lane, &(struct counted_block){ address, old_size, slot, .is_in_heap = true });
        bad_call_check_size(lane, call, FUNCTION_REALLOC, size);
    }
    track_move_leave(lane);
    return result;
}

HOT_INLINE void *resize(struct call call, void *block, size_t size)
{
    if (block)
        return move_block(call, block, size);
    return TRACK_ALLOCATION(call, FUNCTION_REALLOC_NULL, size, FROM_MALLOC, allocator.realloc(NULL, size));
}

void *hook_realloc(void *block, size_t size)
{
    return resize(THIS_CALL, block, size);
}

EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
    size_t total;
    /* libc's calls the realloc that the program has. */
    if (!runtime_is_tracking() || allocator.hidden_by_program || __builtin_mul_overflow(count, size, &total))
        return NEXT(reallocarray)(block, count, size);
    return resize(THIS_CALL, block, total);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
    int failure = 0;
    void *block = NULL;
    block = TRACK_ALLOCATION(THIS_CALL, FUNCTION_POSIX_MEMALIGN, size, FROM_MEMALIGN(alignment),
                             (failure = allocator.posix_memalign(&block, alignment, size)) ? NULL : block);
    if (!failure)
        *result = block;
    return failure;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return TRACK_ALLOCATION(THIS_CALL, FUNCTION_ALIGNED_ALLOC, size, FROM_MEMALIGN(alignment),
                            allocator.aligned_alloc(alignment, size));
}

static void *align(struct call call, size_t alignment, size_t size)
{
    return TRACK_ALLOCATION(call, FUNCTION_MEMALIGN, size, FROM_MEMALIGN(alignment),
                            allocator.memalign(alignment, size));
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return align(THIS_CALL, alignment, size);
}

EXPORT void *valloc(size_t size)
{
    return TRACK_ALLOCATION(THIS_CALL, FUNCTION_VALLOC, size, FROM_MEMALIGN(page_size),
                            allocator.valloc(size));
}

EXPORT void *pvalloc(size_t size)
{
    struct call call = THIS_CALL;
    struct lane *lane = lane_enter(call);
    void *block = allocator.pvalloc(size);
    /* The whole of the last page is the caller's. */
    return track_allocation(lane, call, FUNCTION_PVALLOC, block, block ? align_up(size, page_size) : size);
}

/* glibc's other names, whose blocks programs mix with malloc's. An allocator in front of glibc's calls them
 * to pass a call on that we have seen already. */
static bool is_directly_over_glibc(void)
{
    return (runtime_is_tracking() && allocator.kind->has_chunks && !allocator.placement.end &&
            !session.sample_interval) ||
           zones_width;
}

EXPORT void *__libc_malloc(size_t size);
EXPORT void *__libc_calloc(size_t count, size_t size);
EXPORT void *__libc_realloc(void *block, size_t size);
EXPORT void *__libc_memalign(size_t alignment, size_t size);
EXPORT void __libc_free(void *block);

void *__libc_malloc(size_t size)
{
    return is_directly_over_glibc()
               ? TRACK_ALLOCATION(THIS_CALL, FUNCTION_MALLOC, size, FROM_MALLOC, allocator.malloc(size))
               : NEXT(__libc_malloc)(size);
}

void *__libc_calloc(size_t count, size_t size)
{
    return is_directly_over_glibc() ? allocate_zeroed(THIS_CALL, count, size)
                                    : NEXT(__libc_calloc)(count, size);
}

void *__libc_realloc(void *block, size_t size)
{
    return is_directly_over_glibc() ? resize(THIS_CALL, block, size) : NEXT(__libc_realloc)(block, size);
}

void *__libc_memalign(size_t alignment, size_t size)
{
    return is_directly_over_glibc() ? align(THIS_CALL, alignment, size)
                                    : NEXT(__libc_memalign)(alignment, size);
}

void __libc_free(void *block)
{
    if (!is_directly_over_glibc())
        NEXT(__libc_free)(block);
    else if (block)
        TRACK_FREE(THIS_CALL, FUNCTION_FREE, block, allocator.free(block));
}
