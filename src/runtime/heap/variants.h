/* What is learnt of a site's blocks beyond their counts. Its row has the sizes of its first blocks, from
 * which their type is inferred. A variant is a further row, for those of its blocks that are of one size
 * class or that the program has named. */
#pragma once

#include "runtime/heap/block_map.h"
#include "runtime/heap/sites.h"

void variant_note_size(struct ledger_row *row, size_t size);
/* The site to count a block of this size in. */
struct site variant_of_size(struct lane *lane, struct site site, size_t size);
/* Moves a live block to a row of its own type. `caller` is in the code that knows the type. */
void variant_name_type(struct lane *lane, const struct block *block, const char *type, uintptr_t caller);
/* The same in two steps, for an interpreter's object, with the caller's hash of the type. The first gives 0
 * if there is no room. `was_at_peak` says that the latest peak came after the block did. */
uint32_t variant_of_object(struct lane *lane, uint32_t base, uint32_t hash, const char *type, bool *is_new);
void variant_move(struct lane *lane, const struct block *block, uint32_t context, bool was_at_peak);
