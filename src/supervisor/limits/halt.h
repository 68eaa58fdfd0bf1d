/* Ends all members. Those with a ledger first scan themselves, so that the user learns what held the memory.
 */
#pragma once

#include "supervisor/limits/members.h"

struct halt {
    uint64_t begun;
    uint64_t last_scanning; /* When a scan was last seen under way. */
    bool skips_scans;
};

/* Call again and again, until no member is left. False once the rest cannot be killed. */
bool halt_advance(struct halt *halt, struct members *members);
