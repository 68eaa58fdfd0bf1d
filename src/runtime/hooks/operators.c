/* Every form of C++ new and delete.
 *
 * The C++ library's own forms only wrap malloc and free, so where all are the library's we call those
 * ourselves. Where the program has replaced any, every form is passed on, and we see the malloc that it ends
 * in.
 *
 * A C program must not seem to have these forms, so ours are withdrawn. If a plugin then brings libstdc++,
 * its symbols are pointed at them. */
#include "runtime/core/linking.h"
#include "runtime/core/unexported.h"
#include "runtime/heap/allocator.h"
#include "runtime/heap/quota.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/tracking.h"

enum { OPERATOR_COUNT = FUNCTION_COUNT - FUNCTION_NEW };

enum service {
    SERVE_UNDECIDED,
    SERVE_BY_MALLOC,
    SERVE_BY_ALLOCATOR, /* It has its own forms, which do not call malloc. */
    SERVE_BY_PASSING_ON,
};

/* Sizes, alignments and references all travel in integer registers, and spare ones are ignored. */
typedef void *new_function(size_t, uintptr_t, uintptr_t);
typedef void delete_function(void *, uintptr_t, uintptr_t);

static struct form {
    enum service service;
    void *next;
    void *hook; /* Ours, which no lookup finds once it is withdrawn. */
} forms[OPERATOR_COUNT];

bool operators_wrap_malloc;

/* The program started without operators, and no library has brought any but libstdc++'s. */
static bool follows_plugins;
static const struct link_map *late_library;

void hooks_start_operators(void)
{
    struct definition absent[OPERATOR_COUNT];
    size_t absent_count = 0;
    bool replaced = allocator.hidden_by_program;
    for (enum ledger_function function = FUNCTION_NEW; function < FUNCTION_COUNT; function++) {
        const char *symbol = ledger_function_symbol(function);
        struct definition next = linking_next(symbol);
        struct form *form = &forms[function - FUNCTION_NEW];
        struct definition own = linking_own(symbol);
        form->hook = own.address;
        form->next = next.address;
        form->service = next.object == allocator.library ? SERVE_BY_ALLOCATOR : SERVE_BY_PASSING_ON;
        bool is_standard =
            linking_is_named(next.object, "libstdc++.") || linking_is_named(next.object, "libc++");
        replaced |= linking_earlier(symbol).address || (next.address && !is_standard);
        if (!next.address)
            absent[absent_count++] = own;
    }
    for (struct form *form = forms; form < forms + OPERATOR_COUNT; form++)
        if (!replaced || !form->next)
            form->service = SERVE_BY_MALLOC;
    operators_wrap_malloc = !replaced;
    /* A C++ plugin of a C program must find its own, or its library's, as it would without us. */
    linking_redirect(absent, NULL, absent_count);
    follows_plugins = !replaced && absent_count == OPERATOR_COUNT;
}

static void adopt_library(const struct link_map *object)
{
    struct definition definitions[OPERATOR_COUNT];
    void *hooks[OPERATOR_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < OPERATOR_COUNT; i++) {
        definitions[count] = linking_in(object, ledger_function_symbol(FUNCTION_NEW + i));
        hooks[count] = forms[i].hook;
        forms[i].next = definitions[count].address;
        count += forms[i].next != NULL;
    }
    linking_redirect(definitions, hooks, count);
    late_library = object;
}

static bool brings_allocator(const struct link_map *object)
{
    bool brings = linking_in(object, "malloc").address || linking_in(object, "free").address;
    for (enum ledger_function function = FUNCTION_NEW; !brings && function < FUNCTION_COUNT; function++)
        brings = linking_in(object, ledger_function_symbol(function)).address;
    return brings;
}

void hooks_notice_library(const struct link_map *object)
{
    hooks_notice_unwinder(object);
    if (!follows_plugins)
        return;
    if (!late_library && linking_is_named(object, "libstdc++.")) {
        /* A program with code for exceptions may have a static copy, whose calls we would not see. */
        follows_plugins = unexported_lacks_section(".gcc_except_table");
        if (follows_plugins)
            adopt_library(object);
    } else if (brings_allocator(object)) {
        /* libstdc++'s forms may be bound to these, and blocks may pass between the two. */
        follows_plugins = false;
        allocator.operators_are_mixed = late_library;
        for (size_t i = 0; late_library && i < OPERATOR_COUNT; i++)
            forms[i].service = SERVE_BY_PASSING_ON;
    }
}

void hooks_forget_library(uintptr_t object)
{
    hooks_forget_unwinder(object);
    hooks_forget_namespace(object);
    if ((uintptr_t)late_library == object)
        late_library = NULL;
}

__attribute__((noinline)) static void *new_otherwise(struct call call, enum ledger_function function,
                                                     size_t size, uintptr_t second, uintptr_t third)
{
    const struct form *form = &forms[function - FUNCTION_NEW];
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
    const struct form *form = &forms[function - FUNCTION_NEW];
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
                : TRACK_ALLOCATION(call, function, size, is_aligned_form(function) ? FROM_OTHER : FROM_MALLOC,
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
    delete_function *next = (delete_function *)forms[function - FUNCTION_NEW].next;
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
