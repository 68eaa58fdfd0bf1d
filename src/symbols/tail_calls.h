/* Finds the frames that tail calls have taken off a stack. */
#pragma once

#include "symbols/code/calls.h"

#include <stddef.h>

enum { LONGEST_TAIL_CHAIN = 4 };

struct symbol_file;

bool tail_calls_is_running(const struct call_facts *running, struct call_target target);
/* The function that a module exports under a symbol's hash, or 0. It reads no DWARF. */
uint64_t tail_calls_exported(struct symbol_file *file, uint64_t symbol);

/* The jumps in `file` that lead from a call's target to the function that was found running, outermost
 * first. There are none unless exactly one chain can have led there. `running` has a `caller` only if it is
 * in the same file. */
size_t tail_calls_between(struct symbol_file *file, struct call_target called,
                          const struct call_facts *running, uint64_t offsets[LONGEST_TAIL_CHAIN]);
