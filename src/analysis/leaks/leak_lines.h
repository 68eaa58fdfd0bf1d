/* Adds up leaks by the line that allocated them.
 *
 * A recursive parser can lose blocks at one line through thousands of stacks, and a server in thousands of
 * children. That is one thing to mend, so lists for people have one entry for it. Leaks stay apart if a
 * reader would act on them differently: by kind, type, phase, memory space, and what hides them. */
#pragma once

#include "analysis/code/own_code.h"
#include "analysis/leaks/leaks.h"

/* How many of a line's stacks are worth showing. */
enum { LEAK_LINE_EXAMPLES = 3 };

struct leak_stack {
    struct leak sum; /* Over all processes. What does not add up is that of `first`. */
    size_t first;    /* The position of its first row in the list. */
};

struct leak_line {
    struct leak sum;                  /* What does not add up is that of its first row. */
    VECTOR(struct leak_stack) stacks; /* Largest first. */
    size_t processes;
};

/* Works with SCOPED(drop_leak_lines). Its texts are the list's. */
struct leak_lines {
    VECTOR(struct leak_line) lines;
    struct map line_numbers, stack_numbers, processes;
};

void leak_lines_add(struct leak_lines *lines, struct own_code *code, const struct leak_list *list,
                    size_t row);
/* Puts the largest first. Nothing can be added afterwards. */
void leak_lines_sort(struct leak_lines *lines);
void drop_leak_lines(struct leak_lines *lines);
