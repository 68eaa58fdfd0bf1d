/* The totals of a tree of processes, and how much of it was seen. */
#pragma once

#include "recording/reader.h"

struct overview {
    uint32_t program;   /* The last image of the process that the user started. */
    uint32_t largest;   /* The tracked image with the highest peak. */
    uint32_t unscanned; /* One tracked process that has no final scan, if there is any. */
    size_t processes;   /* Not counting the images that an exec replaced. */
    size_t tracked;     /* Images. */
    size_t scanned;     /* Of `processes`. */
    bool partial;       /* Some memory was not seen or not scanned, so that leaks may have been missed. */
    bool misses_allocations; /* Some were not seen, so that the other totals may be too low. */
    uint64_t allocations, allocated, temporary;
    uint64_t sample_interval; /* The largest. If it is not 0, the figures are estimates. */
    uint64_t peak;            /* Of `largest`. */
};

struct overview overview_find(struct recording *recording);
/* Takes the figures from the sites instead, for when a filter is applied. */
void overview_count_sites(struct overview *overview, struct recording *recording);
