#include "analysis/code/folded_stack.h"

#include "analysis/code/names.h"
#include "analysis/profile/top.h"
#include "base/scoped.h"

enum { LEAST_FOLDED = 2, LONGEST_LABEL = 90 };

struct traits {
    bool is_library;
    bool is_repeat;
    enum fold_kind fold;
};

/* Rust's own backtraces end here too. */
static bool starts_rust_code(const struct stack_frame *frame)
{
    return frame->location.function && strstr(frame->location.function, "__rust_begin_short_backtrace");
}

static struct folded_stack gather(struct own_code *code, uint32_t stack, bool ends_at_main)
{
    struct folded_stack folded = { .place = SIZE_MAX };
    const struct stack_frame *place = own_code_frame(code, stack);
    struct stack_walk walk = recording_walk(code->recording, stack);
    for (const struct stack_frame *frame; (frame = stack_walk_next(&walk));) {
        if (ends_at_main && folded.place != SIZE_MAX && starts_rust_code(frame))
            break;
        if (frame_is_cut_mark(frame)) {
            folded.cut_mark = frame;
            break;
        }
        if (frame == place && folded.place == SIZE_MAX)
            folded.place = folded.frames.count;
        VECTOR_PUSH(&folded.frames, frame);
        if (ends_at_main && frame_is_main(frame))
            break;
    }
    return folded;
}

static bool is_library_role(enum frame_role role)
{
    return role == ROLE_SYSTEM || role == ROLE_INSTALLED;
}

/* Where a stack has no code of the program's, the library that it is charged to is what the reader wants. */
static struct traits *traits_of(struct own_code *code, const struct folded_stack *stack)
{
    size_t count = stack->frames.count;
    struct traits *traits = xreallocarray(NULL, count + 1, sizeof *traits);
    enum frame_role place_role =
        stack->place < count ? own_code_role(code, stack->frames.items[stack->place]) : ROLE_SYSTEM;
    SCOPED(map_clear) struct map seen = { 0 };
    for (size_t i = 0; i < count; i++) {
        const struct stack_frame *frame = stack->frames.items[i];
        enum frame_role role = own_code_role(code, frame);
        bool is_repeat = (*map_slot(&seen, hash_text(line_key(frame), frame->location.function)))++;
        bool may_fold = i != stack->place && !frame_is_main(frame);
        traits[i] = (struct traits){ .is_library = may_fold && is_library_role(role) && role < place_role,
                                     .is_repeat = may_fold && is_repeat };
    }
    traits[count] = (struct traits){ 0 }; /* It ends every run. */
    return traits;
}

static void fold_stretch(struct traits *traits, size_t first, size_t end, enum fold_kind fold)
{
    for (size_t i = first; end >= first + LEAST_FOLDED && i < end; i++)
        traits[i].fold = fold;
}

/* Library code that is merely entered twice, as by one import within another, is no recursion. */
static void fold_recursion(struct traits *traits, size_t count)
{
    for (size_t first = 0, end; first < count; first = end + 1) {
        bool has_own = false;
        for (end = first; traits[end].is_repeat; end++)
            has_own |= !traits[end].is_library;
        if (has_own)
            fold_stretch(traits, first, end, FOLD_RECURSION);
    }
}

static void fold_libraries(struct traits *traits, size_t count)
{
    for (size_t first = 1, end; first < count; first = end + 1) {
        for (end = first; traits[end].is_library && !traits[end].fold;)
            end++;
        fold_stretch(traits, first, end - 1, FOLD_LIBRARY);
    }
}

struct folded_stack stack_fold(struct own_code *code, uint32_t stack)
{
    struct folded_stack folded = gather(code, stack, true);
    SCOPED(drop_memory) struct traits *traits = traits_of(code, &folded);
    fold_recursion(traits, folded.frames.count);
    fold_libraries(traits, folded.frames.count);
    for (size_t first = 0, end; first < folded.frames.count; first = end) {
        enum fold_kind fold = traits[first].fold;
        for (end = first + 1; fold && traits[end].fold == fold;)
            end++;
        VECTOR_PUSH(&folded.pieces, (struct stack_piece){ fold, first, end - first });
    }
    return folded;
}

struct folded_stack stack_unfolded(struct own_code *code, uint32_t stack)
{
    struct folded_stack whole = gather(code, stack, false);
    for (size_t i = 0; i < whole.frames.count; i++)
        VECTOR_PUSH(&whole.pieces, (struct stack_piece){ FOLD_NONE, i, 1 });
    return whole;
}

char *fold_label(struct own_code *code, const struct folded_stack *stack, const struct stack_piece *piece)
{
    if (piece->fold == FOLD_LIBRARY)
        return xasprintf("%zu library frames", piece->count);
    struct text label = { 0 };
    text_format(&label, "%zu frames of recursion", piece->count);
    SCOPED(map_clear) struct map named = { 0 };
    for (size_t i = piece->first; i < piece->first + piece->count; i++) {
        const struct stack_frame *frame = stack->frames.items[i];
        if (!frame->location.function || is_library_role(own_code_role(code, frame)))
            continue;
        SCOPED(drop_memory) char *name = frame_short_name(frame);
        if ((*map_slot(&named, hash_text(0, name)))++)
            continue;
        if (label.length + strlen(name) > LONGEST_LABEL) {
            text_add(&label, named.count > 1 ? " and others" : "");
            break;
        }
        text_format(&label, "%s%s", named.count > 1 ? ", " : " in ", name);
    }
    return text_take(&label);
}

void drop_folded_stack(struct folded_stack *stack)
{
    free(stack->frames.items);
    free(stack->pieces.items);
}
