/* Finds one unit's share of each section of a DWARF package (.dwp): DWARF 5, section 7.3.5, and version 2 of
 * GNU's format for DWARF 4. */
#pragma once

#include "symbols/elf_image.h"

/* Narrows `contents`, the package's section `name` ("info.dwo"), to what belongs to the unit; that may be
 * nothing. Returns false if the package lacks the unit. */
bool package_narrow(const struct elf_image *package, uint64_t unit_id, const char *name,
                    struct byte_cursor *contents);
