/* Adds up the shares of resident memory, by kind, site, thread and name, and logs them. */
#pragma once

#include "ledger/ledger.h"
#include "runtime/core/support.h"

struct share_key {
    enum ledger_share share;
    uint32_t context;
    int tid;
    const char *name; /* May be NULL. It is copied. */
};

struct share {
    uint64_t size, resident, count, bytes;
};

/* The result lasts until the next call. */
struct share *tally_share(struct share_key key);
void tally_log(void);
void tally_clear(void);
