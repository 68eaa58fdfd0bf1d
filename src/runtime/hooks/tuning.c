/* The calls that tune the allocator or ask for its figures. */
#include "runtime/core/state.h"
#include "runtime/heap/block_map.h"
#include "runtime/heap/scrub.h"
#include "runtime/libc/allocator.h"
#include "runtime/loader/linking.h"
#include "runtime/modes/dangling.h"
#include "runtime/modes/zones.h"

#include <malloc.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

EXPORT size_t malloc_usable_size(void *block)
{
    runtime_is_tracking();
    if (zones_width)
        return runtime_is_tracking() && !block_map_shadow((uintptr_t)block, false)
                   ? 0
                   : allocator.usable_size(block);
    scrub_cover_slack();
    return NEXT(malloc_usable_size)(block);
}

EXPORT int mallopt(int parameter, int value)
{
    if (runtime_is_tracking() && parameter == M_PERTURB)
        scrub_set_perturbation(value);
    return NEXT(mallopt)(parameter, value);
}

EXPORT int malloc_trim(size_t padding)
{
    dangling_release_all();
    return NEXT(malloc_trim)(padding);
}

EXPORT struct mallinfo mallinfo(void)
{
    dangling_release_all();
    return NEXT(mallinfo)();
}

#if __GLIBC_PREREQ(2, 33)
EXPORT struct mallinfo2 mallinfo2(void)
{
    dangling_release_all();
    return NEXT(mallinfo2)();
}
#endif
