/* Takes the graph of the heap near its peak, for a program that frees everything before it exits.
 *
 * The heap is at a high only just before a free. So the first free after it has grown by a tenth stops the
 * program for a scan, and the supervisor keeps the last graph that it gets. */
#pragma once

#include "runtime/heap/modes.h"

INTERNAL const struct block_mode peak_graph_mode;

/* In a forked child. */
void peak_graph_reset(void);
