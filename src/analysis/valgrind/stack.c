#include "analysis/valgrind/stack.h"

#include "analysis/code/names.h"
#include "base/text.h"
#include "base/vector.h"

static const struct allocator_forms {
    const char *function, *symbol;
    const char *forms[VALGRIND_STACK_FORMS][2];
    const char *line; /* For the first frame, in a suppression that is to match every form. */
} allocators[] = {
    /* The compiler turns some calls of realloc(NULL, n) into malloc; the others are recorded as the next row.
     */
    { "malloc", "malloc", { { "malloc" }, { "malloc", "realloc" } }, NULL },
    { "realloc", "malloc", { { "malloc" }, { "malloc", "realloc" }, { "realloc" } }, NULL },
    { "realloc", "realloc", { { "realloc" }, { "realloc", "reallocarray" } }, NULL },

    { "posix_memalign", "posix_memalign", { { "memalign", "posix_memalign" }, { "posix_memalign" } }, "..." },
    { "aligned_alloc", "aligned_alloc", { { "memalign" }, { "aligned_alloc" } }, "fun:*align*" },
    { "valloc", "valloc", { { "memalign" }, { "valloc" }, { "memalign", "valloc" } }, "fun:*al*" },
};

/* Valgrind does not put back what tail calls have removed. */
static const struct stack_frame *next_frame(struct stack_walk *walk)
{
    const struct stack_frame *frame = stack_walk_next(walk);
    while (frame && frame->frame.restored)
        frame = stack_walk_next(walk);
    return frame;
}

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
    struct valgrind_frame described = { .source = frame,
                                        .symbol = location->symbol,
                                        .aliases = location->aliases,
                                        .function = location->function,
                                        .replaced = frame->frame.is_allocator };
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

static bool is_standard_operator(const struct stack_frame *frame)
{
    static const char *const stems[] = { "_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", NULL };
    static const char *const parameters[] = {
        "",  "m", "RKSt9nothrow_t", "St11align_val_t", "mSt11align_val_t", "St11align_val_tRKSt9nothrow_t",
        NULL
    };
    const char *symbol = frame->location.symbol;
    if (!symbol || !text_starts_with_any(symbol, stems))
        return false;
    const char *rest = symbol + strlen(symbol[2] == 'n' ? "_Znwm" : "_ZdlPv");
    return text_index(rest, strcspn(rest, "@"), parameters) >= 0;
}

/* memloupe lets a program's or a plugin's own operators run, and sees the malloc that they call.
 * Valgrind replaces them, so its stack starts at the outermost. */
unsigned valgrind_stack_start(struct recording *recording, uint32_t stack)
{
    enum { SEARCHED_FRAMES = 5 };
    unsigned start = 0;
    unsigned position = 0;
    struct stack_walk walk = recording_walk(recording, stack);
    for (const struct stack_frame *frame; position < SEARCHED_FRAMES && (frame = next_frame(&walk));) {
        if (frame->inlined_into)
            continue;
        start = is_standard_operator(frame) ? position : start;
        position++;
    }
    return start;
}

/* Form 0 is the operator as it is, and form 1 the new[] that may have jumped to it. */
static struct valgrind_frame describe_operator(const struct stack_frame *frame, size_t form)
{
    struct valgrind_frame described = describe(frame);
    described.replaced = true;
    bool aligned = text_starts_with(described.symbol, "_ZnwmSt");
    described.may_be_array =
        text_starts_with(described.symbol, "_Znwm") && !strstr(described.symbol, "nothrow");
    if (form == 1 && described.may_be_array)
        described.symbol = aligned ? "_ZnamSt11align_val_t" : "_Znam";
    return described;
}

/* Adds the frames that Valgrind's allocator would have, and moves the walk past those that they stand for. */
static bool add_allocator(struct valgrind_stack *out, struct stack_walk *walk, unsigned start, size_t most,
                          size_t form)
{
    struct stack_walk rest = *walk;
    const struct stack_frame *frame = next_frame(&rest);
    /* The last form is the stack as it was recorded, for entries that start at malloc. */
    if (start && form == VALGRIND_STACK_FORMS - 1) {
        start = 0;
        form = 0;
    }
    if (start) {
        for (; start || frame->inlined_into; frame = next_frame(&rest))
            start -= !frame->inlined_into;
        VECTOR_PUSH(out, describe_operator(frame, form));
        *walk = rest;
        return true;
    }
    /* A client request has no frame of its own. */
    if (frame && frame->frame.is_allocator && frame->location.symbol &&
        text_starts_with(frame->location.symbol, "memloupe_pool_")) {
        *walk = form ? *walk : rest;
        return form <= 1;
    }
    const struct allocator_forms *allocator = frame ? forms_of(frame) : NULL;
    if (!allocator)
        return form == 0;
    for (size_t i = 0; i < most && i < 2 && allocator->forms[form][i]; i++) {
        const char *name = allocator->forms[form][i];
        VECTOR_PUSH(out, (struct valgrind_frame){ .source = frame,
                                                  .symbol = name,
                                                  .function = name,
                                                  .line = i ? NULL : allocator->line,
                                                  .replaced = true });
    }
    *walk = rest;
    return out->count > 0;
}

bool valgrind_stack_make(struct valgrind_stack *out, struct recording *recording, uint32_t stack,
                         unsigned depth, size_t form)
{
    struct stack_walk walk = recording_walk(recording, stack);
    size_t left = depth ? depth : SIZE_MAX;
    if (!add_allocator(out, &walk, valgrind_stack_start(recording, stack), left, form))
        return false;
    left -= out->count;
    for (const struct stack_frame *frame; left && (frame = next_frame(&walk));) {
        if (frame_is_cut_mark(frame)) {
            out->cut_mark = frame;
            break;
        }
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
