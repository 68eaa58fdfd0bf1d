/* The runtime's side of exact mode. */
#pragma once

#include "ledger/exact_link.h"

/* NULL unless heat is being measured. The first call ends the sampling. */
const struct exact_link *exact_connect(void);
/* For a forked child's new ledger. */
void exact_restart(void);
