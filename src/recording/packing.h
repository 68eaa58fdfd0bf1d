/* Packs records as JSON arrays, so that SQL views can unpack them in any SQLite, with no extension.
 * A general JSON library is ten times too slow for the quarter of a million sites that the user waits for. */
#pragma once

#include "recording/tables.h"

struct text;

/* These add one item to a list that is still open, or open one in an empty text. */
void pack_number(struct text *list, int64_t number);
/* All but the first field, as an array, less the zeros and NULLs at its end. */
void pack_record(struct text *list, const struct table *table, const void *record);

/* These read one item and step over it, or return false. */
bool unpack_number(char **next, int64_t *number);
/* Texts are decoded in place. The record must be zeroed. */
bool unpack_record(char **next, const struct table *table, void *record);
