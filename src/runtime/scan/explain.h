/* MEMLOUPE_DEBUG=why=...: prints the chain of pointers by which a scan reached a block, back to its root. */
#pragma once

#include "runtime/heap/block_map.h"

/* The word at `source` holds the block. `root` is as for place_of_root. A later call for a block replaces it.
 */
void explain_note_pointer(const struct block *block, uintptr_t pointer, uintptr_t source, uintptr_t root);
/* After the marking, while the blocks can still be found. */
void explain_findings(void);
