/* Joins recordings into one, a file at a time. Processes stay apart; equal modules, frames, stacks, types and
 * phases become one. */
#pragma once

#include "recording/reader.h"

struct merger;

struct merger *merger_new(struct recording *output);
/* Processes that have no rank get `rank`. */
void merger_add(struct merger *merger, struct recording *input, uint32_t rank);
/* For SCOPED. */
void drop_merger(struct merger **merger);
