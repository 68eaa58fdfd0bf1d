/* Blocks that were found by inspection have no stacks. They are told apart by size and by the type that their
 * reading gives them, and each such site gets a stack of one frame that says so. */
#pragma once

#include "supervisor/owners/evidence.h"

/* After readings_spread. */
void inspected_sites_split(const struct evidence *evidence);
