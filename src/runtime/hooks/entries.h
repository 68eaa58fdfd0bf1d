/* The one hook of all patched functions that have no hook of their own name: an allocator's extensions, a
 * secondary allocator, and the functions that --hook names. A shape says what each does with its arguments.
 */
#pragma once

#include "arch/patches.h"
#include "ledger/patches.h"

/* Gets the arguments of a function with HOOK_OBSERVES, and may send the call elsewhere. */
typedef void entry_observer(struct arch_patched_call *call);

/* Writes the stub that leads to the hook, which passes calls on to `real`. False if there are too many. */
bool entries_add(uint8_t *stub, struct hook_shape shape, void *real, entry_observer *observer);
