/* What the runtime itself uses inside the process, so that limits are not charged for it. */
#pragma once

#include "runtime/core/support.h"

/* For memory that has become resident for good. */
void costs_add_memory(size_t size);

void costs_begin_scan(void);
void costs_end_scan(void);
