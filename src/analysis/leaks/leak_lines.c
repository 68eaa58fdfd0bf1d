#include "analysis/leaks/leak_lines.h"

#include "analysis/profile/top.h"
#include "base/sort.h"

static uint64_t key_of(struct own_code *code, const struct leak *leak)
{
    uint64_t key = hash_step(line_key(own_code_frame(code, leak->stack)), leak->kind);
    key = hash_step(hash_step(hash_step(key, leak->type), leak->phase), leak->space);
    /* A driver's objects have no type: the function that made them says what they are. */
    if (leak->space != SPACE_HOST) {
        struct stack_walk walk = recording_walk(code->recording, leak->stack);
        key = hash_step(hash_step(key, leak->is_unreleased), stack_walk_next_id(&walk));
    }
    return hash_text(key, leak->hidden_by);
}

static void add(struct leak *sum, const struct leak *leak)
{
    sum->bytes += leak->bytes;
    sum->blocks += leak->blocks;
    sum->held.bytes += leak->held.bytes;
    sum->held.blocks += leak->held.blocks;
    sum->preview = sum->preview ? sum->preview : leak->preview;
}

void leak_lines_add(struct leak_lines *lines, struct own_code *code, const struct leak_list *list, size_t row)
{
    const struct leak *leak = &list->rows.items[row];
    uint64_t key = key_of(code, leak);
    uint64_t *number = map_slot(&lines->line_numbers, key);
    if (*number) {
        add(&lines->lines.items[*number - 1].sum, leak);
    } else {
        VECTOR_PUSH(&lines->lines, (struct leak_line){ .sum = *leak });
        *number = lines->lines.count;
    }
    struct leak_line *line = &lines->lines.items[*number - 1];

    number = map_slot(&lines->stack_numbers, hash_step(key, leak->stack));
    if (*number) {
        add(&VECTOR_REACH(&line->stacks, *number - 1)->sum, leak);
    } else {
        VECTOR_PUSH(&line->stacks, (struct leak_stack){ *leak, row });
        *number = line->stacks.count;
    }

    uint64_t *is_counted = map_slot(&lines->processes, hash_step(key, leak->process));
    line->processes += !*is_counted;
    *is_counted = true;
}

static int compare_stacks(const void *first, const void *second)
{
    return leaks_compare_largest_first(&((const struct leak_stack *)first)->sum,
                                       &((const struct leak_stack *)second)->sum);
}

static int compare_lines(const void *first, const void *second)
{
    return leaks_compare_largest_first(&((const struct leak_line *)first)->sum,
                                       &((const struct leak_line *)second)->sum);
}

void leak_lines_sort(struct leak_lines *lines)
{
    VECTOR_EACH (line, &lines->lines)
        VECTOR_SORT(&line->stacks, compare_stacks);
    VECTOR_SORT(&lines->lines, compare_lines);
}

void drop_leak_lines(struct leak_lines *lines)
{
    VECTOR_EACH (line, &lines->lines)
        free(line->stacks.items);
    free(lines->lines.items);
    map_clear(&lines->line_numbers);
    map_clear(&lines->stack_numbers);
    map_clear(&lines->processes);
}
