/* Packs records as JSON arrays, so that SQL views can unpack them in any SQLite, with no extension.
 * A general JSON library is ten times too slow for the million sites that the user waits for. */
#pragma once

#include "recording/tables.h"

struct text;

/* Appends a whole array. */
void pack_numbers(struct text *text, const uint32_t *numbers, size_t count);
/* Adds one item to a list that is still open, or opens one in an empty text. The item is an array of all but
 * the first field, less the zeros and NULLs at its end. */
void pack_record(struct text *list, const struct table *table, const void *record);
/* The same for a site that holds nothing and has no rare trait, as nearly all of a million do; it spares
 * looking at each field in turn. Returns false, and adds nothing, for any other site. */
bool pack_plain_site(struct text *list, const struct site_record *site);

/* These read one item and step over it, or return false. */
bool unpack_number(char **next, int64_t *number);
/* Texts are decoded in place. The record must be zeroed. */
bool unpack_record(char **next, const struct table *table, void *record);
