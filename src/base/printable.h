/* Makes any bytes safe to show. */
#pragma once

struct text;

/* Control characters, characters that reorder text, and bytes that are not UTF-8 become \xNN.
 * The result is valid UTF-8, and valid in XML. */
void text_add_printable(struct text *text, const char *bytes);
/* Only bytes that are not UTF-8 become \xNN. */
void text_add_utf8(struct text *text, const char *bytes);
