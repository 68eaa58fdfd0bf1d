/* Says what an address is in, quickly enough for a signal handler, and logs single accesses. */
#pragma once

#include "ledger/heat.h"
#include "runtime/core/support.h"

INTERNAL struct heat_settings heat_settings;

struct heat_place heat_locate(uintptr_t address);
void heat_log_touch(enum exact_event kind, uint64_t time, uintptr_t address, uint64_t weight);
