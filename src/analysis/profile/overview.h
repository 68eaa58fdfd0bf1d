/* The totals of a tree of processes, and how much of it was seen. */
#pragma once

#include "analysis/profile/filter.h"
#include "analysis/profile/top.h"

struct overview {
    uint32_t program;   /* The last image of the process that the user started. */
    uint32_t largest;   /* The tracked image with the highest peak. */
    uint32_t unscanned; /* One tracked process that has no final scan, if there is any. */
    size_t processes;   /* Not counting the images that an exec replaced. */
    size_t tracked;     /* Images. */
    size_t scanned;     /* Of `processes`. */
    bool partial;       /* Some memory was not seen or not scanned, so that leaks may have been missed. */
    bool misses_leaks;  /* The same, but a child that the program itself killed does not count. */
    bool misses_allocations; /* Some were not seen, so that the other totals may be too low. */
    bool misses_heap;        /* Some of those may be on the host, so that the peak may be too low as well. */
    bool is_inspected;       /* Only what was live at one moment is known. */
    uint64_t allocations, allocated, temporary;
    uint64_t sample_interval; /* The largest. If it is not 0, the figures are estimates. */
    uint64_t peak;            /* Of `largest`. */
    uint64_t peak_bound;      /* No process's true peak is higher, unless the figures are estimates. */
};

bool recording_has_phase(struct recording *recording, enum phase_state state);
/* Whether a reset, a pause or --after has left blocks out of the figures. */
bool recording_is_windowed(struct recording *recording);

struct overview overview_find(struct recording *recording);
/* Of the processes and sites that pass a filter, which may be NULL. */
struct overview overview_filtered(struct recording *recording, struct filter *filter);

/* False if the run did not measure it, so that its zeros mean nothing. */
bool overview_knows(const struct overview *overview, enum metric metric);
/* An error that says so, for a view of that one metric. */
struct error *overview_require(const struct overview *overview, enum metric metric);
