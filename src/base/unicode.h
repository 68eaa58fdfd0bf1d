/* Text that came from outside, made safe to show and measured for a terminal.
 *
 * Symbols, paths and arguments are bytes. They are usually UTF-8, but may hold anything, including an escape
 * sequence. The "printable" form of such bytes writes every doubtful byte as the four characters \xNN. Widths
 * are those of the printable form, in a terminal's columns: a CJK character takes two, and an accent none. */
#pragma once

#include <stddef.h>

struct text;

/* Control characters, characters that reorder text, and bytes that are not UTF-8 become \xNN.
 * The result is valid UTF-8, and valid in XML. */
void text_add_printable(struct text *text, const char *bytes);
/* Only bytes that are not UTF-8 become \xNN. */
void text_add_utf8(struct text *text, const char *bytes);

size_t printed_width(const char *bytes);
/* The length in bytes of the longest start that fits in so many columns. No character is cut. */
size_t length_that_fits(const char *bytes, size_t columns);
