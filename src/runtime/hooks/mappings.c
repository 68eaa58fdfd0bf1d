/* Tells the memory that an allocator takes from the kernel from the memory that the program takes itself,
 * and notes the stacks of the latter. */
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/heap/block_map.h"
#include "runtime/heap/lane.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/linked.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/modules.h"
#include "runtime/memory/regions.h"
#include "runtime/modes/address_space.h"
#include "runtime/process/high_water.h"
#include "runtime/python/allocators.h"
#include "runtime/python/frames.h"
#include "runtime/scan/roots.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_allocators(struct call call)
{
    uintptr_t caller = arch_code_address(call.record[1]);
    if (linked_has_allocator() &&
        (linked_has_part(PART_CODE, caller) || lane_is_interrupted(call.stack_pointer)))
        return true;
    /* libc maps stacks and libraries too, and a patch sees those calls. */
    bool is_libc = linked.primary == PATCHED_GLIBC || linked.primary == PATCHED_MUSL;
    return (!is_libc && range_has(allocator.extent, caller)) || range_has(allocator.placement, caller);
}

static void forget_block(const struct block *block, void *unused)
{
    (void)unused;
    *block->slot = 0;
}

/* Whatever comes to lie there is no freed block. */
static void forget_freed(void *start, size_t size)
{
    if (linked.heap_is_among_roots && runtime_is_tracking())
        block_map_each_freed((struct range){ (uintptr_t)start, (uintptr_t)start + size }, forget_block, NULL);
}

static struct range pages_of(void *start, size_t size)
{
    return (struct range){ (uintptr_t)start, (uintptr_t)start + align_up(size, page_size) };
}

static void note_mapping(void *start, size_t size, bool allocators)
{
    bool is_listed =
        allocator.kind->has_own_library || allocator.placement.end || python_has_arenas || linked.secondary;
    if (is_listed && start != MAP_FAILED && !runtime_has_withdrawn())
        allocator_note_mapping(pages_of(start, size), allocators);
}

/* An allocator may hold locks here, so its failures are dealt with once they reach malloc. */
static bool deserves_retry(struct call call, const void *result, size_t size)
{
    return result == MAP_FAILED && errno == ENOMEM && !is_allocators(call) && address_space_give_way(size);
}

EXPORT void *mmap(void *wish, size_t size, int protection, int flags, int file, off_t offset)
{
    runtime_is_tracking();
    void *start = NEXT(mmap)(wish, size, protection, flags, file, offset);
    if (deserves_retry(THIS_CALL, start, size))
        start = NEXT(mmap)(wish, size, protection, flags, file, offset);
    if (!(flags & MAP_FIXED) || !range_has(allocator.placement, arch_code_address(THIS_CALL.record[1])))
        note_mapping(start, size, is_allocators(THIS_CALL) || python_call.may_map_arena);
    else if (start != MAP_FAILED && runtime_is_tracking() && module_at((uintptr_t)start))
        roots_register(pages_of(start, size)); /* Globals stay roots, though they are now on a device. */
    if (start != MAP_FAILED && !is_allocators(THIS_CALL) && !python_call.may_map_arena)
        regions_add(THIS_CALL, FUNCTION_MMAP, pages_of(start, size));
    return start;
}

EXPORT void *mmap64(void *wish, size_t size, int protection, int flags, int file, off_t offset)
    __attribute__((alias("mmap")));

EXPORT int munmap(void *start, size_t size)
{
    runtime_is_tracking();
    if (!is_allocators(THIS_CALL))
        high_water_note_unmapping(size);
    python_frames_await_readers();
    /* First, since afterwards another thread can be given the range. */
    note_mapping(start, size, false);
    forget_freed(start, size);
    if ((uintptr_t)start % page_size == 0)
        regions_remove(pages_of(start, size));
    return NEXT(munmap)(start, size);
}

EXPORT void *mremap(void *start, size_t size, size_t new_size, int flags, ...)
{
    enum { KEEPS_OLD_RANGE = 4 }; /* MREMAP_DONTUNMAP, which older headers lack. */
    va_list rest;
    va_start(rest, flags);
    void *wish = flags & (MREMAP_FIXED | KEEPS_OLD_RANGE) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    void *(*remap)(void *, size_t, size_t, int, ...) = NEXT(mremap);
    if (range_has(allocator.placement, arch_code_address(THIS_CALL.record[1])) ||
        linked.primary == PATCHED_MUSL)
        note_mapping(start, size, false);
    forget_freed(start, size);
    if (!runtime_is_tracking() || is_allocators(THIS_CALL))
        return remap(start, size, new_size, flags, wish);
    /* It may fail, so the old range cannot be dropped first; the lock makes its next owner wait. */
    lock_tables();
    void *moved = remap(start, size, new_size, flags, wish);
    KEEP_ERRNO;
    if (moved != MAP_FAILED && !(flags & KEEPS_OLD_RANGE))
        regions_remove(pages_of(start, size));
    unlock_tables();
    if (new_size > size && deserves_retry(THIS_CALL, moved, new_size - size))
        return remap(start, size, new_size, flags, wish);
    if (moved != MAP_FAILED)
        regions_add(THIS_CALL, FUNCTION_MREMAP, pages_of(moved, new_size));
    return moved;
}

static void note_break(struct call call, enum ledger_function function, uintptr_t old, uintptr_t new)
{
    if (old == new || runtime_has_withdrawn())
        return;
    if (linked.secondary && is_allocators(call))
        allocator_note_mapping((struct range){ lesser(old, new), greater(old, new) }, old < new);
    if (is_allocators(call))
        return;
    allocator_note_program_break((struct range){ old, new });
    regions_remove((struct range){ new, old });
    regions_add(call, function, (struct range){ old, new });
}

EXPORT int brk(void *end)
{
    runtime_is_tracking();
    uintptr_t old = (uintptr_t)syscall(SYS_brk, 0);
    int result = NEXT(brk)(end);
    if (!result)
        note_break(THIS_CALL, FUNCTION_BRK, old, (uintptr_t)syscall(SYS_brk, 0));
    return result;
}

EXPORT void *sbrk(intptr_t change)
{
    runtime_is_tracking();
    void *old = NEXT(sbrk)(change);
    if (change > 0 && deserves_retry(THIS_CALL, old, (size_t)change))
        old = NEXT(sbrk)(change);
    if ((intptr_t)old != -1)
        note_break(THIS_CALL, FUNCTION_SBRK, (uintptr_t)old, (uintptr_t)old + (uintptr_t)change);
    return old;
}
