/* What would make a process's resident memory smaller, going by its account. */
#pragma once

#include "recording/records.h"
#include "views/format/printer.h"

struct remedy {
    enum region_kind kind; /* Of the memory that it would give back. */
    uint64_t gain;         /* At most. */
    char *text;
};

/* A vector. Works with SCOPED(drop_remedies). */
struct remedies {
    struct remedy *items;
    size_t count, capacity;
};

struct remedies remedies_find(const struct process_record *process, const struct region_record *regions,
                              size_t count);
void drop_remedies(struct remedies *remedies);
/* Prints nothing if the allocator wastes little. */
void print_maps_advice(struct printer *printer, const struct process_record *process,
                       const struct region_record *regions, size_t count);
