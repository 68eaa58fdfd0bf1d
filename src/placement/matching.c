#include "placement/matching.h"

#include <unwind.h>

/* A large block is rare enough to walk the stack for, even if the input has changed its size. */
enum { DEPTH = 24, LARGE = 4096 };

struct stack {
    uintptr_t calls[DEPTH];
    size_t depth;
};

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument)
{
    struct stack *stack = argument;
    stack->calls[stack->depth++] = (uintptr_t)_Unwind_GetIP(context);
    return stack->depth < DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool is_call_from(const struct plan *plan, const struct loaded_modules *loaded,
                         struct plan_slice frame, uintptr_t return_address)
{
#ifdef __arm__
    return_address &= ~(uintptr_t)1; /* It tells Thumb code. */
#endif
    for (const struct plan_span *span = &plan->spans[frame.first]; frame.count--; span++) {
        uint64_t offset = return_address - 1 - loaded->biases[span->module];
        if (offset >= span->start && offset < span->end && loaded->is_loaded[span->module])
            return true;
    }
    return false;
}

/* With inlining, one address can stand for several of the calls. */
static bool has_calls(const struct plan *plan, const struct loaded_modules *loaded,
                      const struct plan_site *site, const struct stack *stack)
{
    unsigned found = 0;
    for (size_t i = 0; i < stack->depth; i++)
        while (found < site->frame_count && is_call_from(plan, loaded, site->frames[found], stack->calls[i]))
            found++;
    return found == site->frame_count;
}

int matching_site(const struct plan *plan, struct loaded_modules *loaded, uintptr_t caller, size_t size)
{
    struct stack stack;
    stack.depth = 0;
    bool has_looked = false;
    for (unsigned i = 0; i < plan->site_count; i++) {
        const struct plan_site *site = &plan->sites[i];
        bool size_fits = size >= LARGE || (size >= site->least_size && size <= site->most_size);
        if (size_fits && loaded->some_are_missing && !has_looked) {
            modules_find(loaded, plan);
            has_looked = true;
        }
        bool is_caller = is_call_from(plan, loaded, site->frames[0], caller);
        if (is_caller && site->frame_count == 1)
            return (int)i;
        if (!is_caller && (!size_fits || (site->is_direct && !loaded->under_memloupe)))
            continue;
        if (!stack.depth)
            _Unwind_Backtrace(note_frame, &stack);
        if (has_calls(plan, loaded, site, &stack))
            return (int)i;
    }
    return NO_SITE;
}
