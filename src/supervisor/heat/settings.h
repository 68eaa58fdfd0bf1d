/* The caches and the sources of samples that a measurement of heat is to use. */
#pragma once

#include "ledger/heat.h"

struct error;

struct heat_setup {
    struct heat_settings settings;
    char cache[160]; /* In the syntax of --cache. */
    uint64_t cached_size;
};

/* `cache` is a preset or a description, or NULL for this machine's. */
struct error *heat_setup_make(const char *cache, struct heat_setup *setup);
/* For the session. The caller frees it. */
char *heat_setup_encode(const struct heat_setup *setup);
