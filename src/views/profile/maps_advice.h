/* What would make a process's resident memory smaller, going by its account. */
#pragma once

#include "recording/records.h"
#include "views/format/printer.h"

/* Prints nothing if the allocator wastes little. */
void print_maps_advice(struct printer *printer, const struct process_record *process,
                       const struct region_record *regions, size_t count);
