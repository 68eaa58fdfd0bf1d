/* The busiest hooks, in the build for `run --sample`. They pass most calls straight on, and jump to the full
 * hook for the rest, so that it sees the program as its caller. */
#include "runtime/core/state.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/operators.h"
#include "runtime/libc/allocator.h"
#include "runtime/modes/sampling.h"

#include <stdlib.h>

INTERNAL __typeof__(malloc) tracked_malloc;
INTERNAL __typeof__(calloc) tracked_calloc;
INTERNAL __typeof__(realloc) tracked_realloc;
INTERNAL __typeof__(free) tracked_free;

/* Each is out of line, so that the common case saves no registers. */
#define CHOSEN_CALL(name, size, parameters, ...)                    \
    __attribute__((noinline)) static void *chosen_##name parameters \
    {                                                               \
        sampling_decide(size);                                      \
        return tracked_##name(__VA_ARGS__);                         \
    }

CHOSEN_CALL(malloc, size, (size_t size), size)
CHOSEN_CALL(calloc, count *size, (size_t count, size_t size), count, size)
CHOSEN_CALL(realloc, size, (void *block, size_t size), block, size)

/* A thread's first call never passes, so by then the allocator is known. */
EXPORT void *malloc(size_t size)
{
    return likely(sampling_passes(size)) ? allocator.malloc(size) : chosen_malloc(size);
}

EXPORT void free(void *block)
{
    if (likely(!sampling_may_have(block) && allocator.free))
        allocator.free(block);
    else
        tracked_free(block);
}

EXPORT void *calloc(size_t count, size_t size)
{
    /* The freeing of the loader's link maps is how an unload is noticed. */
    if (unlikely(range_has(allocator.loader, (uintptr_t)__builtin_return_address(0))))
        return tracked_calloc(count, size);
    return likely(sampling_passes(count * size)) ? allocator.calloc(count, size) : chosen_calloc(count, size);
}

EXPORT void *realloc(void *block, size_t size)
{
    if (unlikely(!sampling_passes(size)))
        return chosen_realloc(block, size);
    if (likely(!sampling_may_have(block)))
        return allocator.realloc(block, size);
    sampling_thread.decision = SAMPLING_PASSED;
    return tracked_realloc(block, size);
}

/* Unless the operators only wrap malloc, the full hook decides. */
#define NEW_FORM(name, symbol)                                        \
    INTERNAL void *tracked_##name(size_t) __asm__("tracked_" symbol); \
    CHOSEN_CALL(name, size, (size_t size), size)                      \
    EXPORT void *name(size_t) __asm__(symbol);                        \
    void *name(size_t size)                                           \
    {                                                                 \
        if (unlikely(!operators_wrap_malloc || !size))                \
            return tracked_##name(size);                              \
        if (unlikely(!sampling_passes(size)))                         \
            return chosen_##name(size);                               \
        void *block = allocator.malloc(size);                         \
        return likely(block) ? block : tracked_##name(size);          \
    }

#define DELETE_FORM(name, symbol)                                            \
    INTERNAL void tracked_##name(void *, size_t) __asm__("tracked_" symbol); \
    EXPORT void name(void *, size_t) __asm__(symbol);                        \
    void name(void *block, size_t size)                                      \
    {                                                                        \
        if (likely(operators_wrap_malloc && !sampling_may_have(block)))      \
            allocator.free(block);                                           \
        else                                                                 \
            tracked_##name(block, size);                                     \
    }

NEW_FORM(operator_new, "_Znwm")
NEW_FORM(operator_new_array, "_Znam")
DELETE_FORM(operator_delete, "_ZdlPv")
DELETE_FORM(operator_delete_sized, "_ZdlPvm")
DELETE_FORM(operator_delete_array, "_ZdaPv")
DELETE_FORM(operator_delete_array_sized, "_ZdaPvm")
