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

void bad_calls_find(struct bad_call_list *list, struct recording *recording, struct rules *rules,
                    uint32_t process, unsigned depth)
{
    struct bad_call_record record;
    SCOPED(drop_cursor) struct record_cursor *records = RECORDING_READ(recording, &record, process);
    while (cursor_next(records)) {
        if (record.kind == BAD_FREE_MISMATCHED && (passes_unhooked_operator(recording, record.stack) ||
                                                   passes_unhooked_operator(recording, record.allocated_by)))
            continue;
        struct suppression_subject subject = {
            .target = record.kind == BAD_SIZE ? SUPPRESS_BAD_SIZE : SUPPRESS_BAD_FREE,
            .stack = record.stack,
            .depth = depth,
        };
        struct bad_call call = { record, suppressions_match(&rules->suppressions, recording, &subject) };
        call.record.place = arena_text(&list->arena, record.place);
        if (call.suppression)
            call.suppression->uses += record.count;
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
