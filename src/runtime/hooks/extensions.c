#include "runtime/hooks/extensions.h"

#include "runtime/hooks/tracking.h"
#include "runtime/libc/allocator.h"
#include "runtime/modes/quota.h"

#include <malloc.h>
#include <string.h>

static void *(*real_mallocx)(size_t, int);
static void *(*real_rallocx)(void *, size_t, int);
static size_t (*real_xallocx)(void *, size_t, size_t, int);
static void (*real_dallocx)(void *, int);
static void (*real_sdallocx)(void *, size_t, int);

static void *mallocx(size_t size, int flags)
{
    struct call call = THIS_CALL;
    struct lane *lane = lane_enter(call);
    return track_allocation(lane, call, FUNCTION_MALLOCX, real_mallocx(quota_size(size), flags), size);
}

static void *rallocx(void *block, size_t size, int flags)
{
    struct call call = THIS_CALL;
    struct lane *lane = lane_enter(call);
    struct move move = track_move_begin(lane, call, FUNCTION_RALLOCX, block);
    return track_move_end(lane, call, FUNCTION_RALLOCX, move,
                          move.old.is_withheld ? NULL : real_rallocx(block, quota_size(size), flags), size);
}

/* Resizes in place, and returns the size that it reached. */
static size_t xallocx(void *block, size_t size, size_t extra, int flags)
{
    struct call call = THIS_CALL;
    struct lane *lane = lane_enter(call);
    scrub_cover_slack();
    struct move move = track_move_begin(lane, call, FUNCTION_XALLOCX, block);
    size_t reached = move.old.is_withheld ? 0 : real_xallocx(block, quota_size(size), extra, flags);
    bool failed = reached < size;
    track_move_end(lane, call, FUNCTION_XALLOCX, move, failed ? NULL : block, failed ? size : reached);
    return reached;
}

static void dallocx(void *block, int flags)
{
    TRACK_FREE(THIS_CALL, FUNCTION_DALLOCX, block, real_dallocx(block, flags));
}

static void sdallocx(void *block, size_t size, int flags)
{
    TRACK_FREE(THIS_CALL, FUNCTION_SDALLOCX, block, real_sdallocx(block, size, flags));
}

/* The others take at most five integers or pointers, so one signature serves. */
typedef void *any_call(size_t a, size_t b, size_t c, size_t d, size_t e);

#define BEGIN_HOOK(name)          \
    static any_call *real_##name; \
    static void *name(size_t a, size_t b, size_t c, size_t d, size_t e)

#define MEASURING_HOOK(name)               \
    BEGIN_HOOK(name)                       \
    {                                      \
        scrub_cover_slack();               \
        return real_##name(a, b, c, d, e); \
    }

#define ALLOCATING_HOOK(name, function, size)                                             \
    BEGIN_HOOK(name)                                                                      \
    {                                                                                     \
        struct call call = THIS_CALL;                                                     \
        struct lane *lane = lane_enter(call);                                             \
        size_t bytes = size;                                                              \
        a = quota_size(bytes) == bytes ? a : PTRDIFF_MAX;                                 \
        return track_allocation(lane, call, function, real_##name(a, b, c, d, e), bytes); \
    }

#define RESIZING_HOOK(name, size)                                                               \
    BEGIN_HOOK(name)                                                                            \
    {                                                                                           \
        struct call call = THIS_CALL;                                                           \
        struct lane *lane = lane_enter(call);                                                   \
        size_t bytes = size;                                                                    \
        struct move move =                                                                      \
            a ? track_move_begin(lane, call, FUNCTION_REALLOC, (void *)a) : (struct move){ 0 }; \
        void *block = real_##name(a, quota_size(bytes) == bytes ? b : PTRDIFF_MAX, c, d, e);    \
        return a ? track_move_end(lane, call, FUNCTION_REALLOC, move, block, bytes)             \
                 : track_allocation(lane, call, FUNCTION_REALLOC_NULL, block, bytes);           \
    }

/* Never 0 by overflow, which would make a failed resize look like a free. */
static size_t product(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? greater(count, size) : total;
}

MEASURING_HOOK(nallocx)
MEASURING_HOOK(sallocx)
MEASURING_HOOK(tc_nallocx)
MEASURING_HOOK(tc_malloc_size)
MEASURING_HOOK(malloc_size)
MEASURING_HOOK(malloc_good_size)
MEASURING_HOOK(mi_usable_size)
MEASURING_HOOK(mi_good_size)
MEASURING_HOOK(mi_malloc_size)
MEASURING_HOOK(mi_malloc_usable_size)
MEASURING_HOOK(mi_malloc_good_size)
ALLOCATING_HOOK(mi_zalloc, FUNCTION_CALLOC, a)
ALLOCATING_HOOK(mi_zalloc_small, FUNCTION_CALLOC, a)
ALLOCATING_HOOK(mi_mallocn, FUNCTION_MALLOC, product(a, b))
ALLOCATING_HOOK(mi_malloc_aligned, FUNCTION_MEMALIGN, a)
ALLOCATING_HOOK(mi_zalloc_aligned, FUNCTION_MEMALIGN, a)
ALLOCATING_HOOK(mi_calloc_aligned, FUNCTION_MEMALIGN, product(a, b))
ALLOCATING_HOOK(mi_new, FUNCTION_MALLOC, a)
ALLOCATING_HOOK(mi_new_nothrow, FUNCTION_MALLOC, a)
ALLOCATING_HOOK(mi_new_n, FUNCTION_MALLOC, product(a, b))
ALLOCATING_HOOK(mi_new_aligned, FUNCTION_MEMALIGN, a)
ALLOCATING_HOOK(mi_new_aligned_nothrow, FUNCTION_MEMALIGN, a)
RESIZING_HOOK(mi_reallocn, product(b, c))
RESIZING_HOOK(mi_rezalloc, b)
RESIZING_HOOK(mi_recalloc, product(b, c))
RESIZING_HOOK(mi_realloc_aligned, b)
RESIZING_HOOK(mi_rezalloc_aligned, b)
RESIZING_HOOK(mi_recalloc_aligned, product(b, c))
RESIZING_HOOK(mi_new_realloc, b)
RESIZING_HOOK(mi_new_reallocn, product(b, c))

/* clang-format off */
#define HOOKED(function) { .name = #function, .hook = function, .real = &real_##function }
#define SAME(extension, standard) { .name = #extension, .same_as = #standard }
/* clang-format on */

static void *copy_text(struct call call, const char *text, size_t length)
{
    struct lane *lane = lane_enter(call);
    char *copy = track_allocation(lane, call, FUNCTION_MALLOC, allocator.malloc(length + 1), length + 1);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

static void *mi_strdup(const char *text)
{
    return text ? copy_text(THIS_CALL, text, strlen(text)) : NULL;
}

static void *mi_strndup(const char *text, size_t limit)
{
    return text ? copy_text(THIS_CALL, text, strnlen(text, limit)) : NULL;
}

const struct extension extensions[] = {
    HOOKED(mallocx),
    HOOKED(rallocx),
    HOOKED(xallocx),
    HOOKED(dallocx),
    HOOKED(sdallocx),
    HOOKED(nallocx),
    HOOKED(sallocx),
    HOOKED(tc_nallocx),
    HOOKED(tc_malloc_size),
    HOOKED(malloc_size),
    HOOKED(malloc_good_size),
    HOOKED(mi_usable_size),
    HOOKED(mi_good_size),
    HOOKED(mi_malloc_size),
    HOOKED(mi_malloc_usable_size),
    HOOKED(mi_malloc_good_size),
    HOOKED(mi_zalloc),
    HOOKED(mi_zalloc_small),
    HOOKED(mi_mallocn),
    HOOKED(mi_malloc_aligned),
    HOOKED(mi_zalloc_aligned),
    HOOKED(mi_calloc_aligned),
    HOOKED(mi_new),
    HOOKED(mi_new_nothrow),
    HOOKED(mi_new_n),
    HOOKED(mi_new_aligned),
    HOOKED(mi_new_aligned_nothrow),
    HOOKED(mi_reallocn),
    HOOKED(mi_rezalloc),
    HOOKED(mi_recalloc),
    HOOKED(mi_realloc_aligned),
    HOOKED(mi_rezalloc_aligned),
    HOOKED(mi_recalloc_aligned),
    HOOKED(mi_new_realloc),
    HOOKED(mi_new_reallocn),
    { .name = "mi_strdup", .hook = mi_strdup },
    { .name = "mi_strndup", .hook = mi_strndup },
    /* Some builds of mimalloc replace these too. */
    { .name = "strdup", .hook = mi_strdup },
    { .name = "strndup", .hook = mi_strndup },
    SAME(tc_malloc, malloc),
    SAME(tc_calloc, calloc),
    SAME(tc_realloc, realloc),
    SAME(tc_memalign, memalign),
    SAME(tc_posix_memalign, posix_memalign),
    SAME(tc_valloc, valloc),
    SAME(tc_pvalloc, pvalloc),
    SAME(tc_free, free),
    SAME(mi_malloc, malloc),
    SAME(mi_calloc, calloc),
    SAME(mi_realloc, realloc),
    SAME(mi_memalign, memalign),
    SAME(mi_posix_memalign, posix_memalign),
    SAME(mi_valloc, valloc),
    SAME(mi_pvalloc, pvalloc),
    SAME(mi_free, free),
    SAME(tc_malloc_skip_new_handler, malloc),
    SAME(tc_cfree, free),
    SAME(tc_free_sized, free),
    SAME(tc_free_aligned_sized, free),
    SAME(free_sized, free),
    SAME(free_aligned_sized, free),
    SAME(cfree, free),
    SAME(mi_malloc_small, malloc),
    SAME(mi_aligned_alloc, aligned_alloc),
    SAME(mi_reallocarray, reallocarray),
    SAME(mi_free_size, free),
    SAME(mi_free_aligned, free),
    SAME(mi_free_size_aligned, free),
    SAME(tc_new, _Znwm),
    SAME(tc_delete, _ZdlPv),
    SAME(tc_new_nothrow, _ZnwmRKSt9nothrow_t),
    SAME(tc_delete_nothrow, _ZdlPvRKSt9nothrow_t),
    SAME(tc_new_aligned, _ZnwmSt11align_val_t),
    SAME(tc_delete_aligned, _ZdlPvSt11align_val_t),
    SAME(tc_new_aligned_nothrow, _ZnwmSt11align_val_tRKSt9nothrow_t),
    SAME(tc_delete_aligned_nothrow, _ZdlPvSt11align_val_tRKSt9nothrow_t),
    SAME(tc_delete_sized, _ZdlPvm),
    SAME(tc_delete_sized_aligned, _ZdlPvmSt11align_val_t),
    SAME(tc_newarray, _Znam),
    SAME(tc_deletearray, _ZdaPv),
    SAME(tc_newarray_nothrow, _ZnamRKSt9nothrow_t),
    SAME(tc_deletearray_nothrow, _ZdaPvRKSt9nothrow_t),
    SAME(tc_newarray_aligned, _ZnamSt11align_val_t),
    SAME(tc_deletearray_aligned, _ZdaPvSt11align_val_t),
    SAME(tc_newarray_aligned_nothrow, _ZnamSt11align_val_tRKSt9nothrow_t),
    SAME(tc_deletearray_aligned_nothrow, _ZdaPvSt11align_val_tRKSt9nothrow_t),
    SAME(tc_deletearray_sized, _ZdaPvm),
    SAME(tc_deletearray_sized_aligned, _ZdaPvmSt11align_val_t),
};

_Static_assert(COUNT_OF(extensions) <= EXTENSION_LIMIT, "the installer has room for all");
const size_t extension_count = COUNT_OF(extensions);
