/* Finds the perf event that gives the addresses of slow loads, on processors that have one. */
#pragma once

#include "ledger/heat.h"

void address_event_find(struct heat_settings *settings);
