/* The texts, frames and stacks that all of a page's scopes share. Stacks are whole, and take little room
 * because they form one tree of calls. */
#include "analysis/code/folded_stack.h"
#include "analysis/code/names.h"
#include "base/scoped.h"
#include "views/report/page.h"

/* These two give a position from 1; the first gives 0 if the list lacks the key. */
static size_t find(const struct page_list *list, uint64_t key)
{
    return map_get(&list->numbers, key);
}

static size_t add(struct page_list *list, uint64_t key, json_t *item)
{
    json_array_append_new(list->items, item);
    return *map_slot(&list->numbers, key) = json_array_size(list->items);
}

static json_t *position_of(size_t number)
{
    return number ? json_figure(number - 1) : json_null();
}

json_t *page_text(struct page *page, const char *text)
{
    uint64_t key = hash_text(0, text);
    size_t number = find(&page->texts, key);
    return position_of(number || !text ? number : add(&page->texts, key, json_printable(text)));
}

static size_t frame_number(struct page *page, struct own_code *code, const struct stack_frame *frame)
{
    size_t number = find(&page->frames, (uintptr_t)frame);
    if (number)
        return number;
    SCOPED(drop_memory) char *name = frame_short_name(frame);
    const char *signature = frame->location.function;
    /* It follows the name, which is "vendor" too. */
    const char *module = frame->module == vendor_label ? "libraries' own" : frame->module;
    return add(&page->frames, (uintptr_t)frame,
               json_pack("[o o o i o o]", page_text(page, name), page_text(page, frame->location.file),
                         page_text(page, module), own_code_role(code, frame) == ROLE_SYSTEM,
                         json_figure(frame->location.line),
                         page_text(page, signature && strcmp(signature, name) != 0 ? signature : NULL)));
}

json_t *page_frame(struct page *page, struct own_code *code, const struct stack_frame *frame)
{
    return position_of(frame ? frame_number(page, code, frame) : 0);
}

json_t *page_quoted_frame(struct page *page, const struct stack_frame *frame)
{
    if (frame && frame_has_line(frame))
        VECTOR_PUSH(&page->quoted, frame);
    return page_frame(page, &page->view->code, frame);
}

json_t *page_line_number(struct page *page, const struct stack_frame *frame)
{
    uint64_t *number = map_slot(&page->line_numbers, line_key(frame));
    *number = *number ? *number : page->line_numbers.count;
    return json_figure(*number);
}

/* The innermost call. */
static json_t *add_calls(struct page *page, const struct folded_stack *whole)
{
    size_t caller = 0;
    for (size_t i = whole->frames.count; i--;) {
        size_t frame = frame_number(page, &page->view->code, whole->frames.items[i]);
        uint64_t key = (uint64_t)caller << 32 | frame;
        size_t call = find(&page->calls, key);
        caller =
            call ? call : add(&page->calls, key, json_pack("[o o]", position_of(frame), position_of(caller)));
    }
    return position_of(caller);
}

static json_t *describe_stack(struct page *page, uint32_t stack)
{
    struct own_code *code = &page->view->code;
    SCOPED(drop_folded_stack) struct folded_stack whole = stack_unfolded(code, stack);
    SCOPED(drop_folded_stack) struct folded_stack folded = stack_fold(code, stack);
    json_t *folds = json_array();
    VECTOR_EACH (piece, &folded.pieces) {
        if (!piece->fold)
            continue;
        SCOPED(drop_memory) char *label = fold_label(code, &folded, piece);
        json_array_append_new(folds, json_pack("[o o o]", json_figure(piece->first),
                                               json_figure(piece->count), page_text(page, label)));
    }
    return json_pack("{so so so so so}", "place", page_quoted_frame(page, view_place(page->view, stack)),
                     "call", add_calls(page, &whole), "depth", json_figure(folded.frames.count), "folds",
                     folds, "cut",
                     page_text(page, folded.cut_mark ? folded.cut_mark->location.function : NULL));
}

json_t *page_stack(struct page *page, uint32_t stack)
{
    size_t number = find(&page->stacks, stack);
    return position_of(number || !stack ? number : add(&page->stacks, stack, describe_stack(page, stack)));
}
