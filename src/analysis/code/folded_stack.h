/* Shortens a stack for people to read. The terminal and the page both follow this rule.
 *
 * The stack ends at main. Two kinds of stretch are then replaced by one line each:
 * - Recursion: frames whose source lines have all appeared further in. So a cycle of any length, regular or
 *   not, is shown once.
 * - The inside of libraries: a run of system or installed frames, less its outermost, which is the function
 *   that the program called.
 * The innermost frame, main, and the first appearance of each of the program's own lines are never folded. */
#pragma once

#include "analysis/code/own_code.h"

enum fold_kind { FOLD_NONE, FOLD_RECURSION, FOLD_LIBRARY };

/* One line for the reader: a frame, or a stretch of at least two that is folded. */
struct stack_piece {
    enum fold_kind fold;
    size_t first, count; /* Among the frames. */
};

/* Works with SCOPED(drop_folded_stack). */
struct folded_stack {
    VECTOR(const struct stack_frame *) frames; /* Innermost first, without the cut mark. */
    VECTOR(struct stack_piece) pieces;         /* They cover the frames, in order. */
    size_t place;                              /* The position of own_code_frame(), or SIZE_MAX. */
    const struct stack_frame *cut_mark;        /* Set if the outer frames are unknown. */
};

struct folded_stack stack_fold(struct own_code *code, uint32_t stack);
/* A piece for every frame, those beyond main too. */
struct folded_stack stack_unfolded(struct own_code *code, uint32_t stack);
/* "7 library frames" or "40 frames of recursion in parse_value, parse_array". The caller frees it. */
char *fold_label(struct own_code *code, const struct folded_stack *stack, const struct stack_piece *piece);
void drop_folded_stack(struct folded_stack *stack);
