/* Notices huge blocks that are freed with most of their pages never used. It looks at the first few from each
 * site. */
#pragma once

#include "runtime/heap/modes.h"

INTERNAL const struct block_mode untouched_mode;

void untouched_tally(void);
