/* Turns the graph of a heap into the recording's tree of owners, and its lost cycles. Neither a block nor its
 * contents are kept. */
#pragma once

#include "supervisor/owners/graph.h"

struct catalog;
struct recording;

/* The graph's sites and modules have been filled in. Its pointers are used up. */
void owners_write(struct heap_graph *graph, struct catalog *catalog, struct recording *recording,
                  uint32_t scan);
