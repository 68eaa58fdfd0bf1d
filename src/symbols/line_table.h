/* One unit's table from addresses to source lines (DWARF 2 to 5, section 6.2 of the standard).
 *
 * libdw has a reader too, but it sorts all sequences into one list. The rows of functions that the linker
 * discarded, which start at address 0, then mix with those of real code and give wrong lines. */
#pragma once

#include "symbols/byte_cursor.h"
#include "symbols/elf_image.h"

struct line_table;

struct line_sections {
    struct byte_cursor line, line_str, str;
};

/* Never fails: a damaged table knows less, or nothing. It refers to the sections and to `build_folder`. */
struct line_table *line_table_read(const struct line_sections *sections, uint64_t offset,
                                   const char *build_folder, const struct elf_image *image);
void line_table_free(struct line_table *table);
/* Leaves `file` and `line` alone if no row covers the address. Folded functions each have rows for it: this
 * returns how many do, and takes those that start nearest to `function_line`, unless that is 0. */
size_t line_table_find(struct line_table *table, uint64_t address, unsigned function_line, const char **file,
                       unsigned *line);
/* The path of a file number, such as DW_AT_call_file holds; or NULL. */
const char *line_table_file(struct line_table *table, uint64_t number);
