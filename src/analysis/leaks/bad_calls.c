#include "analysis/leaks/bad_calls.h"

#include "base/scoped.h"
#include "base/sort.h"
#include "base/text.h"

/* An operator new or delete that calls malloc or free was reached without our hook, so the family of the
 * block is unknown. */
static bool passes_unhooked_operator(struct recording *recording, uint32_t stack)
{
    static const char *const operators[] = { "operator new", "operator delete", NULL };
    struct stack_walk walk = recording_walk(recording, stack);
    stack_walk_next(&walk);
    const struct stack_frame *caller = stack_walk_next(&walk);
    for (; caller; caller = caller->inlined_into)
        if (caller->location.function && text_starts_with_any(caller->location.function, operators))
            return true;
    return false;
}

static int compare_times(const void *first, const void *second)
{
    const struct bad_call *a = first;
    const struct bad_call *b = second;
    int order = compare_numbers(a->record.time, b->record.time);
    return order ? order : compare_numbers(a->record.stack, b->record.stack);
}

uint64_t bad_call_access_size(struct recording *recording, const struct bad_call_record *record)
{
    enum { WIDEST = 32 };
    struct stack_walk walk = recording_walk(recording, record->stack);
    const struct stack_frame *first = stack_walk_next(&walk);
    bool is_plain = record->size <= WIDEST && !(record->size & (record->size - 1));
    return (record->kind == BAD_READ || record->kind == BAD_WRITE) && is_plain && first &&
                   !first->frame.is_allocator
               ? record->size
               : 0;
}

bool bad_call_judge(struct bad_call *call, struct recording *recording, struct rules *rules, unsigned depth)
{
    static const enum suppression_target targets[] = {
        [BAD_FREE_INVALID] = SUPPRESS_BAD_FREE,
        [BAD_FREE_DOUBLE] = SUPPRESS_BAD_FREE,
        [BAD_FREE_MISMATCHED] = SUPPRESS_BAD_FREE,
        [BAD_SIZE] = SUPPRESS_BAD_SIZE,
        [BAD_READ] = SUPPRESS_ACCESS,
        [BAD_WRITE] = SUPPRESS_ACCESS,
        [BAD_BUFFER] = SUPPRESS_BAD_BUFFER,
        [BAD_OVERLAP] = SUPPRESS_OVERLAP,
        [BAD_POOL] = SUPPRESS_BAD_POOL,
        [BAD_CHECK] = SUPPRESS_BAD_CHECK,
    };
    const struct bad_call_record *record = &call->record;
    if (record->kind == BAD_FREE_MISMATCHED && (passes_unhooked_operator(recording, record->stack) ||
                                                passes_unhooked_operator(recording, record->allocated_by)))
        return false;
    struct suppression_subject subject = { .target = targets[record->kind],
                                           .stack = record->stack,
                                           .depth = depth,
                                           .access_size = bad_call_access_size(recording, record),
                                           .argument = record->detail,
                                           .may_start_at_caller = record->found != FOUND_AT_ONCE };
    call->suppression = suppressions_match(&rules->suppressions, recording, &subject);
    return true;
}

void bad_calls_find(struct bad_call_list *list, struct recording *recording, struct filter *filter,
                    struct rules *rules, uint32_t process, unsigned depth)
{
    struct bad_call_record record;
    SCOPED(drop_cursor) struct record_cursor *records = FILTERED_READ(recording, filter, &record, process);
    while (cursor_next(records)) {
        struct bad_call call = { .record = record };
        call.record.is_freed |= record.freed_by || record.kind == BAD_FREE_DOUBLE; /* For formats 1 and 2. */
        call.record.place = arena_text(&list->arena, record.place);
        call.record.member = arena_text(&list->arena, record.member);
        call.record.detail = arena_text(&list->arena, record.detail);
        if (bad_call_judge(&call, recording, rules, depth))
            VECTOR_PUSH(&list->rows, call);
    }
    VECTOR_SORT(&list->rows, compare_times);
}

size_t bad_calls_count(const struct bad_call_list *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->rows.count; i++)
        count += !list->rows.items[i].suppression;
    return count;
}

void drop_bad_call_list(struct bad_call_list *list)
{
    free(list->rows.items);
    arena_clear(&list->arena);
}
