/* The account of a subject's resident memory, for `memloupe maps`. Of a core, it counts the pages that are
 * not all zeros. */
#pragma once

#include "supervisor/inspect/capture.h"

struct recording;

/* Returns the total. */
uint64_t resident_write(const struct capture *capture, struct recording *recording, uint32_t scan);
