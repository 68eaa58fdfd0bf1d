/* --detail: counts blocks by size class and by lifetime. A block's note is its time of birth. */
#pragma once

#include "runtime/heap/modes.h"

INTERNAL const struct block_mode detail_mode;
