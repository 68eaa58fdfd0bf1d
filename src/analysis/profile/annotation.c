#include "analysis/profile/annotation.h"

#include "analysis/code/names.h"
#include "base/scoped.h"
#include "base/sort.h"

struct adder {
    struct own_code *code;
    struct annotation lines;
    struct map by_line, by_frame; /* To positions, from 1. */
    VECTOR(uint32_t) last_stacks; /* So that recursion counts a line once. */
};

static size_t position_of(struct adder *adder, const struct stack_frame *frame)
{
    uint64_t *known = map_slot(&adder->by_frame, (uintptr_t)frame);
    if (*known)
        return *known - 1;
    uint64_t *position = map_slot(&adder->by_line, line_key(frame));
    if (!*position) {
        VECTOR_PUSH(&adder->lines,
                    (struct line_figures){ .file = frame->location.file,
                                           .line = frame->location.line,
                                           .is_system = own_code_role(adder->code, frame) == ROLE_SYSTEM });
        *position = adder->lines.count;
    }
    *known = *position;
    return *known - 1;
}

static void add_metrics(uint64_t *sums, const struct top_row *row)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        sums[metric] += row->metrics[metric];
}

static void add_stack(struct adder *adder, const struct top_row *row)
{
    const struct stack_frame *place = own_code_frame(adder->code, row->stack);
    if (!frame_has_line(place) && own_code_role(adder->code, place) != ROLE_SYSTEM)
        add_metrics(adder->lines.without_line, row);
    struct stack_walk walk = recording_walk(adder->code->recording, row->stack);
    bool has_place = false;
    for (const struct stack_frame *frame; (frame = stack_walk_next(&walk));) {
        if (!frame_has_line(frame))
            continue;
        size_t position = position_of(adder, frame);
        if (frame == place && !has_place)
            add_metrics(adder->lines.items[position].own, row);
        has_place |= frame == place;
        uint32_t *last = VECTOR_REACH(&adder->last_stacks, position);
        if (*last != row->stack)
            add_metrics(adder->lines.items[position].total, row);
        *last = row->stack;
    }
}

static int compare_lines(const void *first, const void *second)
{
    const struct line_figures *a = first;
    const struct line_figures *b = second;
    int order = strcmp(a->file, b->file);
    return order ? order : compare_numbers(a->line, b->line);
}

struct annotation annotation_find(struct own_code *code, struct filter *filter, const struct leak_list *leaks,
                                  const struct vendor_options *vendor)
{
    struct adder adder = { .code = code };
    SCOPED(drop_vector)
    struct top_rows stacks = top_find(
        code, filter, &(struct top_query){ .keys = { KEY_STACK }, .key_count = 1, .vendor = vendor }, leaks);
    VECTOR_EACH (row, &stacks)
        if (row->stack) /* What is folded as the vendor's has none. */
            add_stack(&adder, row);
    map_clear(&adder.by_line);
    map_clear(&adder.by_frame);
    free(adder.last_stacks.items);
    VECTOR_SORT(&adder.lines, compare_lines);
    return adder.lines;
}
