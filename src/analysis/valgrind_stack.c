#include "analysis/valgrind_stack.h"

#include "analysis/names.h"
#include "base/text.h"
#include "base/vector.h"

static const struct allocator_forms {
    const char *function, *symbol;
    const char *forms[VALGRIND_STACK_FORMS][2];
} allocators[] = {
    /* The compiler turns some calls of realloc(NULL, n) into malloc; the others are recorded as the next row.
     */
    { "malloc", "malloc", { { "malloc" }, { "malloc", "realloc" } } },
    { "realloc", "malloc", { { "malloc" }, { "malloc", "realloc" }, { "realloc" } } },
    { "realloc", "realloc", { { "realloc" }, { "realloc", "reallocarray" } } },

    { "posix_memalign", "posix_memalign", { { "memalign", "posix_memalign" }, { "posix_memalign" } } },
    { "aligned_alloc", "aligned_alloc", { { "memalign" }, { "aligned_alloc" } } },
    { "valloc", "valloc", { { "memalign" }, { "valloc" }, { "memalign", "valloc" } } },
};

static const struct allocator_forms *forms_of(const struct stack_frame *frame)
{
    const struct location_record *location = &frame->location;
    if (!frame->frame.is_allocator || !location->function || !location->symbol)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(allocators); i++)
        if (strcmp(allocators[i].function, location->function) == 0 &&
            strcmp(allocators[i].symbol, location->symbol) == 0)
            return &allocators[i];
    return NULL;
}

static struct valgrind_frame describe(const struct stack_frame *frame)
{
    static const char *const starters[] = { "__libc_start_call_main", "__libc_start_main",
                                            "generic_start_main", NULL };
    const struct location_record *location = &frame->location;
    struct valgrind_frame described = { frame, location->symbol, location->aliases, location->function,
                                        false };
    if (!described.symbol)
        described.symbol =
            location->inlined && !location->function ? "UnknownInlinedFun" : location->function;
    /* Valgrind refuses the system call clone3, so under it glibc starts threads with clone. */
    if (described.symbol &&
        (strcmp(described.symbol, "clone3") == 0 || strcmp(described.symbol, "__clone3") == 0)) {
        described.symbol = "clone";
        described.aliases = "__clone clone3 __clone3";
    }
    described.below_main = described.symbol && (text_starts_with_any(described.symbol, starters) ||
                                                strcmp(described.symbol, "_start") == 0);
    return described;
}

bool valgrind_stack_make(struct valgrind_stack *out, struct recording *recording, uint32_t stack,
                         unsigned depth, size_t form)
{
    struct stack_walk walk = recording_walk(recording, stack);
    const struct stack_frame *frame = stack_walk_next(&walk);
    const struct allocator_forms *allocator = frame ? forms_of(frame) : NULL;
    if (allocator ? !allocator->forms[form][0] : form > 0)
        return false;

    size_t left = depth ? depth : SIZE_MAX;
    for (size_t i = 0; allocator && left && i < 2 && allocator->forms[form][i]; i++, left--) {
        const char *name = allocator->forms[form][i];
        VECTOR_PUSH(out, (struct valgrind_frame){ .source = frame, .symbol = name, .function = name });
    }
    for (frame = allocator ? stack_walk_next(&walk) : frame; frame && left; frame = stack_walk_next(&walk)) {
        struct valgrind_frame described = describe(frame);
        /* Without the C library's debug symbols, main's caller has no name. */
        described.below_main |= out->count && frame_is_main(out->items[out->count - 1].source);
        VECTOR_PUSH(out, described);
        if (!out->shown && (described.below_main || frame_is_main(frame)))
            out->shown = out->count;
        left -= !frame->inlined_into;
    }
    out->shown = out->shown ? out->shown : out->count;
    return true;
}
