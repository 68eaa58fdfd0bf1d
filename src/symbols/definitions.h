/* The function or variable at an address as a whole, and the code that a source line has become. */
#pragma once

#include "base/vector.h"
#include "symbols/symbols.h"

/* Its texts last as long as the file is open. */
struct definition {
    uint64_t start, size;
    const char *name, *symbol;
};

/* False if no symbol covers the offset. */
bool definition_at(struct symbol_file *file, uint64_t offset, bool is_code, struct definition *found);
bool definition_named(struct symbol_file *file, const char *symbol, struct definition *found);
/* The file, which the caller frees, and line of the one that starts there; or NULL. It may read all the
 * DWARF. */
char *definition_source(struct symbol_file *file, uint64_t start, bool is_code, unsigned *line);

struct code_range {
    uint64_t start, end;
};

struct code_ranges {
    struct code_range *items;
    size_t count, capacity;
};

/* Adds the line's own code, and what is inlined there. Files are compared by name, without their folders. */
void definition_of_line(struct symbol_file *file, const char *path, unsigned line,
                        struct code_ranges *ranges);

/* In hex, or NULL. */
const char *symbol_file_build_id(struct symbol_file *file);
