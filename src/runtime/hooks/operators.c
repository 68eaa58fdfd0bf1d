#include "runtime/hooks/operators.h"

#include "runtime/hooks/hooks.h"
#include "runtime/hooks/tracking.h"
#include "runtime/libc/allocator.h"
#include "runtime/modes/quota.h"

/* Sizes, alignments and references all travel in integer registers, and spare ones are ignored. */
typedef void *new_function(size_t, uintptr_t, uintptr_t);
typedef void delete_function(void *, uintptr_t, uintptr_t);

struct operator_form operator_forms[OPERATOR_COUNT];
bool operators_wrap_malloc;

__attribute__((noinline)) static void *new_otherwise(struct call call, enum ledger_function function,
                                                     size_t size, uintptr_t second, uintptr_t third)
{
    const struct operator_form *form = &operator_forms[function - FUNCTION_NEW];
    struct lane *lane = form->service == SERVE_BY_ALLOCATOR ? lane_enter(call) : NULL;
    size_t asked = lane ? quota_size(size) : size;
    /* Now, since the call is about to throw. */
    if (asked != size)
        quota_note_failure(lane, call, function);
    void *block = form->next ? ((new_function *)form->next)(asked, second, third) : NULL;
    return track_allocation(lane, call, function, block, size);
}

static bool is_aligned_form(enum ledger_function function)
{
    return function == FUNCTION_NEW_ALIGNED || function == FUNCTION_NEW_ALIGNED_NOTHROW ||
           function == FUNCTION_NEW_ARRAY_ALIGNED || function == FUNCTION_NEW_ARRAY_ALIGNED_NOTHROW;
}

HOT_INLINE void *allocate(enum ledger_function function, size_t size, size_t alignment)
{
    size = greater(size, 1);
    if (!is_aligned_form(function))
        return allocator.malloc(size);
    alignment = greater(alignment, sizeof(void *));
    return allocator.aligned_alloc(alignment, align_up(size, alignment));
}

HOT_INLINE enum service service_of(enum ledger_function function)
{
    const struct operator_form *form = &operator_forms[function - FUNCTION_NEW];
    if (unlikely(form->service == SERVE_UNDECIDED))
        runtime_is_tracking();
    return form->service;
}

HOT_INLINE void *serve_new(struct call call, enum ledger_function function, size_t size, uintptr_t second,
                           uintptr_t third)
{
    if (likely(service_of(function) == SERVE_BY_MALLOC)) {
        /* A size that is out of range is reported when the library's form tries it. */
        void *block =
            size > PTRDIFF_MAX
                ? NULL
                : TRACK_ALLOCATION(call, function, size,
                                   is_aligned_form(function) ? FROM_MEMALIGN(greater(second, sizeof(void *)))
                                                             : FROM_MALLOC,
                                   allocate(function, size, second));
        if (likely(block))
            return block;
    }
    /* After a failure the library's form tries again, calls the new_handler and throws, while we hold
     * nothing. */
    return new_otherwise(call, function, size, second, third);
}

HOT_INLINE void serve_delete(struct call call, enum ledger_function function, void *block, uintptr_t second,
                             uintptr_t third)
{
    enum service service = service_of(function);
    delete_function *next = (delete_function *)operator_forms[function - FUNCTION_NEW].next;
    if (likely(service == SERVE_BY_MALLOC)) {
        if (likely(block))
            TRACK_FREE(call, function, block, allocator.free(block));
    } else if (service == SERVE_BY_ALLOCATOR && block) {
        TRACK_FREE(call, function, block, next(block, second, third));
    } else {
        next(block, second, third);
    }
}

#define DEFINE_NEW(name, function)                                  \
    void *name(size_t size, uintptr_t second, uintptr_t third)      \
    {                                                               \
        return serve_new(THIS_CALL, function, size, second, third); \
    }

#define DEFINE_DELETE(name, function)                            \
    void name(void *block, uintptr_t second, uintptr_t third)    \
    {                                                            \
        serve_delete(THIS_CALL, function, block, second, third); \
    }

#define NEW_FORM(name, symbol, function)      \
    EXPORT new_function name __asm__(symbol); \
    DEFINE_NEW(name, function)
#define DELETE_FORM(name, symbol, function)      \
    EXPORT delete_function name __asm__(symbol); \
    DEFINE_DELETE(name, function)
#define BUSY_NEW_FORM(name, symbol, function)         \
    FRONTED_EXPORT new_function name FRONTED(symbol); \
    DEFINE_NEW(name, function)
#define BUSY_DELETE_FORM(name, symbol, function)         \
    FRONTED_EXPORT delete_function name FRONTED(symbol); \
    DEFINE_DELETE(name, function)

BUSY_NEW_FORM(operator_new, "_Znwm", FUNCTION_NEW)
NEW_FORM(operator_new_nothrow, "_ZnwmRKSt9nothrow_t", FUNCTION_NEW_NOTHROW)
NEW_FORM(operator_new_aligned, "_ZnwmSt11align_val_t", FUNCTION_NEW_ALIGNED)
NEW_FORM(operator_new_aligned_nothrow, "_ZnwmSt11align_val_tRKSt9nothrow_t", FUNCTION_NEW_ALIGNED_NOTHROW)
BUSY_DELETE_FORM(operator_delete, "_ZdlPv", FUNCTION_DELETE)
DELETE_FORM(operator_delete_nothrow, "_ZdlPvRKSt9nothrow_t", FUNCTION_DELETE_NOTHROW)
BUSY_DELETE_FORM(operator_delete_sized, "_ZdlPvm", FUNCTION_DELETE_SIZED)
DELETE_FORM(operator_delete_aligned, "_ZdlPvSt11align_val_t", FUNCTION_DELETE_ALIGNED)
DELETE_FORM(operator_delete_aligned_nothrow, "_ZdlPvSt11align_val_tRKSt9nothrow_t",
            FUNCTION_DELETE_ALIGNED_NOTHROW)
DELETE_FORM(operator_delete_sized_aligned, "_ZdlPvmSt11align_val_t", FUNCTION_DELETE_SIZED_ALIGNED)
BUSY_NEW_FORM(operator_new_array, "_Znam", FUNCTION_NEW_ARRAY)
NEW_FORM(operator_new_array_nothrow, "_ZnamRKSt9nothrow_t", FUNCTION_NEW_ARRAY_NOTHROW)
NEW_FORM(operator_new_array_aligned, "_ZnamSt11align_val_t", FUNCTION_NEW_ARRAY_ALIGNED)
NEW_FORM(operator_new_array_aligned_nothrow, "_ZnamSt11align_val_tRKSt9nothrow_t",
         FUNCTION_NEW_ARRAY_ALIGNED_NOTHROW)
BUSY_DELETE_FORM(operator_delete_array, "_ZdaPv", FUNCTION_DELETE_ARRAY)
DELETE_FORM(operator_delete_array_nothrow, "_ZdaPvRKSt9nothrow_t", FUNCTION_DELETE_ARRAY_NOTHROW)
BUSY_DELETE_FORM(operator_delete_array_sized, "_ZdaPvm", FUNCTION_DELETE_ARRAY_SIZED)
DELETE_FORM(operator_delete_array_aligned, "_ZdaPvSt11align_val_t", FUNCTION_DELETE_ARRAY_ALIGNED)
DELETE_FORM(operator_delete_array_aligned_nothrow, "_ZdaPvSt11align_val_tRKSt9nothrow_t",
            FUNCTION_DELETE_ARRAY_ALIGNED_NOTHROW)
DELETE_FORM(operator_delete_array_sized_aligned, "_ZdaPvmSt11align_val_t",
            FUNCTION_DELETE_ARRAY_SIZED_ALIGNED)
