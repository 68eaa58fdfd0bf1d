/* Lists all blocks and pointers during a scan, so that the supervisor can work out what holds the memory.
 *
 * The pointers in roots are noted while the marker reads them, which spares a second reading of roots that
 * may be vast. Those in blocks are listed afterwards, block by block, when it is known which are lost. */
#pragma once

#include "ledger/graph.h"
#include "runtime/heap/block_map.h"
#include "runtime/scan/origin.h"

/* After mark_begin. `own` is the scanning thread's. */
void graph_begin(const struct origin *own);
/* Between the phases that group the lost blocks and judge them. */
void graph_list_blocks(void);
/* Returns whether the supervisor has a whole graph. It is called after every scan, with or without one. */
bool graph_end(bool is_wanted);

/* From the marker. `root` is as for mark_add_root. */
void graph_add_root(const struct block *target, uintptr_t pointer, uintptr_t source, uintptr_t root);
void graph_add_disguised(const struct block *target, uintptr_t source);
void graph_add_pointer(const struct block *target, uintptr_t pointer, uintptr_t source);
