/* The memory that keeps blocks alive: every readable mapping, less the heap itself, our own memory, and the
 * parts of stacks that no frame uses. Working by subtraction finds what the program mapped by any means. */
#pragma once

#include "runtime/scan/origin.h"

/* Marks all that the roots reach. `own` is the calling thread. False if memory ran out. Unless `take` is
 * NULL, it gets the roots in mappings, and chooses what to mark of them. */
bool roots_mark(const struct origin *own, void (*take)(struct range, void *));

/* Ranges that the program declares to be roots, wherever they are. */
void roots_register(struct range range);
void roots_unregister(struct range range);
