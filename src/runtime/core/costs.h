/* What the runtime itself uses inside the process, so that limits are not charged for it. */
#pragma once

#include "runtime/core/support.h"

/* For memory that has become resident for good. */
void costs_add_memory(size_t size);
/* Roughly how much is resident for the block map, the ledger and the tables. */
uint64_t costs_memory(void);

/* At the end of a thread of our own, beside which the program's have run. */
void costs_add_thread(void);
void costs_begin_scan(void);
void costs_end_scan(void);
