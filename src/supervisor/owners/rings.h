/* Finds the cycles among lost blocks, and the members that close them. */
#pragma once

#include "supervisor/owners/evidence.h"

/* Adds a record for each stack that has lost a block on a cycle. */
void rings_write(const struct evidence *evidence, const struct labels *labels, uint32_t scan);
