/* Finds one unit's share of each section of a DWARF package (.dwp): DWARF 5, section 7.3.5, and version 2 of
 * GNU's format for DWARF 4. */
#pragma once

#include "symbols/byte_cursor.h"

/* Narrows `contents`, the package's section `name` ("info.dwo"), to what belongs to the unit; that may be
 * nothing. Returns false if `index`, the package's section "cu_index", lacks the unit. */
bool package_narrow(struct byte_cursor index, uint64_t unit_id, const char *name,
                    struct byte_cursor *contents);
