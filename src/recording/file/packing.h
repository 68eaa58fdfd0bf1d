/* Packs records as JSON arrays, so that SQL views can unpack them in any SQLite, with no extension.
 * A general JSON library is ten times too slow for the million sites that the user waits for.
 *
 * A list has an item for each record: an array of all but its first field, less the zeros and NULLs at its
 * end.
 *
 * A series is a shorter list for idle sites of one thread, whose stacks count up. Thread and first stack are
 * stored beside it, and are left out of the items. An empty array passes over a stack. A bare number is the
 * size of a site's only block, and is negative if that block was temporary. */
#pragma once

#include "recording/tables.h"

struct text;

/* Each of these appends a whole array. The last two stop at about `room` bytes, and return how many records
 * they took. A list never mixes idle sites with others. Where a series is not worth it, none is made. */
void pack_numbers(struct text *text, const uint32_t *numbers, size_t count);
size_t pack_records(struct text *list, const struct table *table, const void *records, size_t count,
                    size_t room);
size_t pack_series(struct text *list, const struct site_record *sites, size_t count, size_t room);

/* These read one item and step over it, or return false. A record must be zeroed. Texts are decoded in place.
 */
bool unpack_number(char **next, int64_t *number);
bool unpack_record(char **next, const struct field *first, void *record);
/* Moves `stack` on, too. */
bool unpack_series_site(char **next, uint32_t thread, uint32_t *stack, struct site_record *site);
