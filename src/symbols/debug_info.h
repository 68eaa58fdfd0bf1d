/* Functions, inlined calls and source lines from one file's DWARF. Each unit and each function is indexed
 * when an address first falls into it. Use it under mapping_guard_begin(). */
#pragma once

#include "base/vector.h"
#include "symbols/elf_image.h"
#include "symbols/symbols.h"

#include <elfutils/libdw.h>

struct debug_info;

typedef VECTOR(struct source_location) location_list;

enum debug_gap { GAP_NOTHING, GAP_COMPRESSION, GAP_UNREADABLE, GAP_SHARED_FILE, GAP_SPLIT_FILE };

/* A function's entry, and the number of its unit. */
struct debug_function {
    Dwarf_Die entry;
    size_t unit;
};

/* NULL if the DWARF is unreadable, or its dwz file is missing. `gap` says which. The images must outlive the
 * result; `module` may be NULL. */
struct debug_info *debug_info_open(struct elf_image *image, const struct elf_image *module,
                                   const char *sysroot, enum debug_gap *gap);
void debug_info_close(struct debug_info *info);

/* Appends the locations of an address, innermost first; their texts last as long as `info`. The last one
 * is named only if `name_outermost` is set. Returns false if a split DWARF file was missing, so that a
 * later run may know more. */
bool debug_info_locate(struct debug_info *info, uint64_t address, bool name_outermost,
                       location_list *locations);

/* All that claim an address, in up to `most_units` units. The first is that of debug_info_function(). */
size_t debug_info_functions(struct debug_info *info, uint64_t address, size_t most_units,
                            struct debug_function *found, size_t most);
/* As debug_info_locate(), for one of several functions that share their code. The last location has no name.
 * If the function's own lines are gone, it has the line of its definition. */
void debug_info_locate_as(struct debug_info *info, struct debug_function twin, uint64_t address,
                          location_list *locations);

Dwarf *debug_info_dwarf(const struct debug_info *info);
size_t debug_info_unit_count(const struct debug_info *info);
/* For a skeleton it gives the split unit, or none if that is missing. */
Dwarf_Die debug_info_unit(struct debug_info *info, size_t number);
/* The function whose code is at an address. Its `addr` is NULL if there is none. */
Dwarf_Die debug_info_function(struct debug_info *info, uint64_t address);
/* Up to `most` of the calls that are inlined at an address, innermost first. */
size_t debug_info_inlined(struct debug_info *info, uint64_t address, Dwarf_Die *calls, size_t most);
/* As function_qualified_name() has it. It lasts as long as `info`. */
const char *debug_info_name(struct debug_info *info, Dwarf_Die function);
/* Whether a split DWARF file has been needed and not found. */
bool debug_info_lacks_split_file(const struct debug_info *info);
