/* An executable exports only what its libraries refer to, so a function that is meant for a tool to call has
 * to be found in the symbol table of its file. */
#pragma once

#include "runtime/core/support.h"

/* Fills in the entries of `addresses` that are NULL and whose global function the executable has. */
void unexported_find(const char *const *names, void **addresses, size_t count);
/* False too if the file cannot be read. Sections keep their names when a program is stripped. */
bool unexported_lacks_section(const char *name);

/* Whether it has that section, or one of the functions, which may be local. Their list ends in NULL. */
bool unexported_has_any(const char *const *functions, const char *section);
