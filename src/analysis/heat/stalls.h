/* Samples show time, not misses. This takes off what the prefetcher or the cache serves, which faster memory
 * would not shorten. Exact mode has only stalls to begin with. */
#pragma once

#include "analysis/heat/heat.h"

/* Sets each sample's stall, and each object's sums and verdict. */
void stalls_judge(struct heat *heat);
