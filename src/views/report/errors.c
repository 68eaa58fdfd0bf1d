/* The page's bad calls, wrong accesses and crashes. */
#include "base/scoped.h"
#include "views/format/units.h"
#include "views/leaks/misuse.h"
#include "views/report/page.h"

enum { FEWEST_ERRORS = 10, MOST_ERRORS = 200 };

static json_t *describe_bad_call(struct page *page, const struct bad_call_record *call)
{
    SCOPED(drop_memory) char *explanation = bad_call_explanation(page->view->code.recording, call);
    return json_pack("{ss so sb so so so so so}", "phrase", bad_call_phrase(call->kind), "explanation",
                     json_printable(explanation), "isAtOnce", call->found == FOUND_AT_ONCE, "count",
                     json_figure(call->count), "process", page_process_label(page, call->process), "stack",
                     page_stack(page, call->stack), "allocatedBy", page_stack(page, call->allocated_by),
                     "freedBy",
                     page_stack(page, call->found == FOUND_AT_FREE ? call->stack : call->freed_by));
}

static json_t *describe_crash(struct page *page, const struct crash_record *crash)
{
    SCOPED(drop_memory)
    char *explanation = xasprintf("The process got %s here. %s", format_signal(crash->signal).text,
                                  crash->has_freed_word ? freed_word_advice : "");
    return json_pack("{ss ss sb si so so sn sn}", "phrase", "crash", "explanation", explanation, "isAtOnce",
                     true, "count", 1, "process", page_process_label(page, crash->process), "stack",
                     page_stack(page, crash->stack), "allocatedBy", "freedBy");
}

void page_add_errors(struct page *page)
{
    struct view *view = page->view;
    size_t room = page_room(page, FEWEST_ERRORS, MOST_ERRORS);
    SCOPED(drop_bad_call_list) struct bad_call_list calls = { 0 };
    bad_calls_find(&calls, view->code.recording, view->filter, view->rules, EVERY_OWNER, 0);
    json_t *rows = json_array();
    VECTOR_EACH (call, &calls.rows)
        if (!call->suppression && json_array_size(rows) < room)
            json_array_append_new(rows, describe_bad_call(page, &call->record));
    size_t crash_count = 0;
    struct crash_record crash;
    SCOPED(drop_cursor)
    struct record_cursor *crashes = FILTERED_READ(view->code.recording, view->filter, &crash, EVERY_OWNER);
    while (cursor_next(crashes))
        if (crash_is_own_doing(&crash) && crash_count++ < room)
            json_array_append_new(rows, describe_crash(page, &crash));
    page_set(page, "errors", page_listing(rows, bad_calls_count(&calls) + crash_count));
}
