/* Finds the full unit for a skeleton of split DWARF, also where libdw does not: in a package (.dwp), in the
 * object file (-gsplit-dwarf=single), compressed with zstd, or beside the module. */
#pragma once

#include "symbols/elf_image.h"

#include <elfutils/libdw.h>

/* Set the images, and zero the rest. They must outlive it. */
struct split_units {
    const struct elf_image *skeletons; /* The file with the DWARF. */
    const struct elf_image *module;    /* May be NULL. */
    bool package_searched;
    struct elf_image *package;
    VECTOR(struct elf_image *) objects;
    VECTOR(Dwarf *) made;
};

/* Its `addr` is NULL if it cannot be found. Ask only once for each skeleton. */
Dwarf_Die split_units_find(struct split_units *units, Dwarf_Die skeleton);
void split_units_clear(struct split_units *units);
