/* Lines of text for people. All that passes through is made printable, newlines included, so that a symbol,
 * path or argument can neither control the terminal nor forge a line. */
#pragma once

#include "base/text.h"

#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_BAD, STYLE_WARNING, STYLE_GOOD, STYLE_PLACE };

/* See analysis/code/folded_stack.h. The hint names the option that unfolds, and is given once. */
enum stack_style { STACKS_FOLDED, STACKS_FOLDED_WITH_HINT, STACKS_WHOLE };

/* Works with SCOPED(drop_printer). */
struct printer {
    FILE *file; /* Gets each line as it ends. If NULL, the lines gather in `pending`. */
    bool colour;
    size_t width;
    const char *prefix; /* Starts each line, or is NULL. */
    const char *folder; /* Paths under it are shown relative to it; may be NULL. */
    enum stack_style stacks;
    struct text pending;
    size_t column;
};

PRINTF_LIKE(3) void print(struct printer *printer, enum style style, const char *format, ...);
/* Prints, and ends the line. */
PRINTF_LIKE(3) void print_line(struct printer *printer, enum style style, const char *format, ...);
/* Ends the line, which may be empty. */
void print_end(struct printer *printer);
/* Prints, breaking at blanks to fit the width, and ends the line. Later lines start where the text did. */
PRINTF_LIKE(3) void print_wrapped(struct printer *printer, enum style style, const char *format, ...);
/* The same after a long opening: later lines start near the margin. */
PRINTF_LIKE(3) void print_continued(struct printer *printer, enum style style, const char *format, ...);
void drop_printer(struct printer *printer);
