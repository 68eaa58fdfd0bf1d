/* The malloc family. C++'s operators call it, so they need no hooks. */
#include "placement/blocks.h"
#include "placement/serving.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define CALLER ((uintptr_t)__builtin_return_address(0))

/* Before glibc 2.34, dlsym calls calloc, and copes with its failure. */
#define NEXT(name)                                          \
    ({                                                      \
        static __typeof__(name) *_Atomic found;             \
        if (!found)                                         \
            found = (__typeof__(name) *)look_up(#name);     \
        atomic_load_explicit(&found, memory_order_relaxed); \
    })

static _Thread_local bool is_looking_up;

static void *look_up(const char *name)
{
    is_looking_up = true;
    void *found = dlsym(RTLD_NEXT, name);
    is_looking_up = false;
    return found;
}

EXPORT void *malloc(size_t size)
{
    void *block = serve_block(CALLER, size, 1);
    return block ? block : NEXT(malloc)(size);
}

EXPORT void free(void *block)
{
    if (blocks_own(block))
        serve_free(block);
    else if (block)
        NEXT(free)(block);
}

EXPORT void *calloc(size_t count, size_t size)
{
    size_t total;
    if (is_looking_up)
        return NULL;
    void *block = __builtin_mul_overflow(count, size, &total) ? NULL : serve_block(CALLER, total, 1);
    return block ? memset(block, 0, total) : NEXT(calloc)(count, size);
}

EXPORT size_t malloc_usable_size(void *block)
{
    return blocks_own(block) ? blocks_size(block) : NEXT(malloc_usable_size)(block);
}

EXPORT void *realloc(void *block, size_t size)
{
    bool is_fast = blocks_own(block);
    if (is_fast && size && size <= blocks_size(block) && size > blocks_size(block) / 2)
        return block;
    void *moved = size ? serve_block(CALLER, size, 1) : NULL;
    if (!moved && !is_fast)
        return NEXT(realloc)(block, size);
    if (!moved && size && !(moved = NEXT(malloc)(size)))
        return NULL;
    size_t old_size = block ? malloc_usable_size(block) : 0;
    if (moved && block)
        memcpy(moved, block, old_size < size ? old_size : size);
    free(block);
    return moved;
}

static void *serve_aligned(uintptr_t caller, size_t alignment, size_t size)
{
    return alignment >= sizeof(void *) && !(alignment & (alignment - 1))
               ? serve_block(caller, size, alignment)
               : NULL;
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    void *block = serve_aligned(CALLER, alignment, size);
    return block ? block : NEXT(memalign)(alignment, size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    void *block = serve_aligned(CALLER, alignment, size);
    return block ? block : NEXT(aligned_alloc)(alignment, size);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
    void *block = serve_aligned(CALLER, alignment, size);
    if (!block)
        return NEXT(posix_memalign)(result, alignment, size);
    *result = block;
    return 0;
}
