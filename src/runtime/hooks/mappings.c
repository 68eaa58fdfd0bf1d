/* Tells the memory that an allocator takes from the kernel from the memory that the program takes itself. */
#include "runtime/core/linking.h"
#include "runtime/core/pages.h"
#include "runtime/heap/allocator.h"
#include "runtime/heap/lane.h"

#include <sys/mman.h>
#include <unistd.h>

static bool is_allocators(struct call call)
{
    return range_has(allocator.extent, arch_code_address(call.record[1]));
}

static void note_mapping(void *start, size_t size, bool allocators)
{
    if (allocator.known_library && start != MAP_FAILED && !runtime_has_withdrawn())
        allocator_note_mapping(
            (struct range){ (uintptr_t)start, (uintptr_t)start + align_up(size, page_size) }, allocators);
}

EXPORT void *mmap(void *wish, size_t size, int protection, int flags, int file, off_t offset)
{
    runtime_is_tracking();
    void *start = NEXT(mmap)(wish, size, protection, flags, file, offset);
    note_mapping(start, size, is_allocators(THIS_CALL));
    return start;
}

EXPORT void *mmap64(void *wish, size_t size, int protection, int flags, int file, off_t offset)
    __attribute__((alias("mmap")));

EXPORT int munmap(void *start, size_t size)
{
    runtime_is_tracking();
    /* First, since afterwards another thread can be given the range. */
    note_mapping(start, size, false);
    return NEXT(munmap)(start, size);
}

EXPORT void *sbrk(intptr_t change)
{
    runtime_is_tracking();
    void *old = NEXT(sbrk)(change);
    if (change && (intptr_t)old != -1 && !is_allocators(THIS_CALL) && !runtime_has_withdrawn())
        allocator_note_program_break((struct range){ (uintptr_t)old, (uintptr_t)old + (uintptr_t)change });
    return old;
}
