/* Adds up a scan's verdicts by context, verdict and holder, and logs them. */
#pragma once

#include "ledger/ledger.h"
#include "runtime/heap/block_map.h"

/* `root` is as for place_of_root. False if memory ran out. */
bool findings_add(const struct block *block, enum ledger_verdict verdict, uint32_t holder, uintptr_t root);
/* Reachable blocks that an ancestor allocated are logged only if `with_inherited`. */
void findings_log(bool with_inherited);
void findings_clear(void);
