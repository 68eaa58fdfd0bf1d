/* The pools of frameworks, in the summary and the list of leaks. */
#include "analysis/profile/top.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/gpu/gpu.h"

enum { MAX_POOL_LINES = 4 };

static int compare_sizes(const void *first, const void *second)
{
    const struct leak *a = first;
    const struct leak *b = second;
    int order = compare_numbers(b->bytes, a->bytes);
    return order ? order : compare_numbers(a->stack, b->stack);
}

void print_gpu_pools(struct view *view, const struct leak_list *leaks)
{
    SCOPED(drop_vector) VECTOR(struct leak) lines = { 0 };
    SCOPED(map_clear) struct map numbers = { 0 };
    uint64_t total = 0;
    for (size_t i = 0; i < leaks->rows.count; i++) {
        const struct leak *leak = &leaks->rows.items[i];
        if (!leak->pool || !leak->bytes)
            continue;
        uint64_t key = hash_step(line_key(own_code_frame(&view->code, leak->stack)), leak->space);
        uint64_t *number = map_slot(&numbers, hash_text(key, leak->pool));
        if (!*number) {
            VECTOR_PUSH(&lines,
                        (struct leak){ .stack = leak->stack, .space = leak->space, .pool = leak->pool });
            *number = lines.count;
        }
        VECTOR_REACH(&lines, *number - 1)->bytes += leak->bytes;
        total += leak->bytes;
    }
    if (!total)
        return;
    VECTOR_SORT(&lines, compare_sizes);
    print_line(view->printer, STYLE_PLAIN,
               "GPU pools: %s kept for reuse, which is no error. They grew by:", format_size(total).text);
    size_t shown = lines.count > MAX_POOL_LINES ? MAX_POOL_LINES - 1 : lines.count;
    for (const struct leak *line = lines.items; line < lines.items + shown; line++) {
        print(view->printer, STYLE_PLAIN, "  %9s  of %s's %s memory, in ", format_size(line->bytes).text,
              line->pool, space_names[line->space]);
        print_frame_label(view->printer, view_place(view, line->stack));
        print_end(view->printer);
    }
    if (shown < lines.count)
        print_line(view->printer, STYLE_FAINT, "             and in %s (`top --space device`)",
                   format_counted(lines.count - shown, "more place").text);
}
