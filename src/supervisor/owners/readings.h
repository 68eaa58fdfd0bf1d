/* Gives each block of a graph its reading (evidence.h), and each pointer its label (labels.h).
 *
 * Types spread from the roots: a block's layout names the pointers in it, and their declared types say how to
 * read the blocks that they lead to. A block that is reached without good evidence waits, since a better
 * pointer to it may yet turn up. */
#pragma once

#include "supervisor/owners/evidence.h"

/* Also fills in what the graph's sites were declared to be. */
void readings_spread(struct evidence *evidence, struct labels *labels);
