/* Names a function from its DWARF entry. */
#pragma once

#include <elfutils/libdw.h>

/* The name as declared, with no scope: "push_back". It belongs to the DWARF. NULL if there is none. */
const char *function_plain_name(Dwarf_Die *function);
/* With namespaces and classes, and with parameters if it has a linkage name. The caller frees it. */
char *function_qualified_name(Dwarf_Die *function);
